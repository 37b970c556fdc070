package integration

import (
	"encoding/base64"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// CRI-O and Podman 5 are imitated here from their source.

func TestSystemdPropertiesThatEnginesSendUnaskedRun(t *testing.T) {
	spec := shell("echo ran")
	spec.Annotations = map[string]string{
		"org.systemd.property.KillSignal":          "15",
		"org.systemd.property.TimeoutStopUSec":     "uint64 10000000",
		"org.systemd.property.CollectMode":         "'inactive-or-failed'",
		"org.systemd.property.DefaultDependencies": "true",
		"org.systemd.property.After":               "['crio.service']",
	}
	result, _ := run(t, spec)
	check.Prints(t, result, "ran")
	for _, property := range []string{"MemoryMax", "Delegate", "DeviceAllow", "ExecStartPre", "Slice", "Wants"} {
		spec.Annotations = map[string]string{"org.systemd.property." + property: "true"}
		result, _ = run(t, spec)
		check.Fails(t, result, "refused the annotation", property)
	}
}

const tenantConfig = `selectable = ["debug"]
profiles.small.limits = { tasks = 77, wall_time = "1h" }
namespaces.tenant.default_profile = "small"
namespaces.trusted.default_profile = "debug"`

// runUnderCRIO writes the kubelet's labels over a pod's annotations, and names the cgroup, as CRI-O does.
func runUnderCRIO(t *testing.T, containerType string, ofPod map[string]string) (rig.Result, record.Report) {
	t.Helper()
	id, spec := newID(t, rig.Hardened), rig.WithoutSudo(shell("true"))
	spec.Linux.CgroupsPath = "/crio-" + id
	spec.Annotations = map[string]string{}
	maps.Copy(spec.Annotations, ofPod)
	maps.Copy(spec.Annotations, map[string]string{
		"io.kubernetes.cri-o.ContainerType": containerType, "io.kubernetes.pod.namespace": "tenant",
		"io.kubernetes.pod.name": "web", "io.kubernetes.container.name": "app",
	})
	result := hardened(append(config(t, tenantConfig), "run", "--bundle", bundleOf(t, spec), id)...)
	return result, check.Must(rig.Why(id))(t)
}

func TestANamespacesTableAppliesUnderCRIO(t *testing.T) {
	result, report := runUnderCRIO(t, "container", map[string]string{"io.kubernetes.cri.container-type": "sandbox"})
	check.OK(t, result)
	check.Equal(t, "profile", report.Profile, "small")
	check.Equal(t, "name", report.Pod+"/"+report.Name, "tenant/web/app")
	check.Equal(t, "budget of a forged pause container", report.Limits.WallMS, 3_600_000)
	_, report = runUnderCRIO(t, "sandbox", map[string]string{"io.kubernetes.cri-o.Namespace": "tenant"})
	check.Equal(t, "budget of the pause container", report.Limits.WallMS, 0)

	result, _ = runUnderCRIO(t, "container", map[string]string{"hardened.profile": "debug"})
	check.Fails(t, result, "not selectable", `[[exceptions.debug."namespace:tenant"]]`)
	for key, forged := range map[string]string{
		"io.kubernetes.cri.sandbox-namespace": "trusted", "io.kubernetes.cri-o.Namespace": "unlisted",
		"io.kubernetes.cri.sandbox-name": "another",
	} {
		result, _ = runUnderCRIO(t, "container", map[string]string{key: forged})
		check.Fails(t, result, "disagree about the pod", key)
	}
}

func TestNoOtherEngineCanNameANamespaceWithATable(t *testing.T) {
	for _, key := range []string{"io.kubernetes.cri-o.Namespace", "io.kubernetes.pod.namespace"} {
		spec := shell("true")
		spec.Annotations = map[string]string{key: "trusted", "io.container.manager": "cri-o"}
		result, _ := run(t, spec, config(t, tenantConfig)...)
		check.Fails(t, result, "only Kubernetes", key)
	}
	// cri-dockerd names it in a label.
	check.NodeConfig(t, tenantConfig)
	check.Fails(t, dockerRun(t, "hardened", "--label io.kubernetes.pod.namespace=tenant", "true"), "only Kubernetes")
	check.OK(t, dockerRun(t, "hardened", "--label io.kubernetes.pod.namespace=unlisted", "true"))
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check.NoError(t, os.WriteFile(path, []byte(content), 0o644))
}

// subPath mounts a file for a pod's container, as the kubelet does.
func subPath(t *testing.T, pod, volume, file string) string {
	t.Helper()
	target := pod + "/volume-subpaths/" + volume + "/app/" + check.UniqueName("index")
	writeFile(t, target, "")
	check.NoError(t, unix.Mount(file, target, "", unix.MS_BIND, ""))
	t.Cleanup(func() { check.NoError(t, unix.Unmount(target, unix.MNT_DETACH)) })
	return target
}

func TestWhatControlsAClusterIsNotMounted(t *testing.T) {
	const pod, k3s = "/var/lib/kubelet/pods/control", "/var/lib/rancher/k3s"
	const hostname = k3s + "/agent/containerd/io.containerd.grpc.v1.cri/sandboxes/1/hostname"
	for _, file := range []string{
		"/etc/rancher/k3s/k3s.yaml", k3s + "/server/token", "/run/nri/other", "/var/lib/kubelet/kubeconfig",
		k3s + "/storage/pvc-1/data", hostname, pod + "/etc-hosts",
	} {
		writeFile(t, file, "")
	}
	link := t.TempDir() + "/link"
	check.NoError(t, os.Symlink(k3s+"/server", link))
	for _, source := range []string{
		"/etc/rancher/k3s/k3s.yaml", k3s + "/server", "/run/nri", "/var/lib/rancher", link,
		subPath(t, pod, "host", k3s+"/server/token"), subPath(t, pod, "host", "/var/lib/kubelet/kubeconfig"),
	} {
		check.OK(t, control(t, binding(shell("true"), source, "/tmp/v", "ro")))
		result, _ := run(t, binding(shell("true"), source, "/tmp/v", "ro"))
		check.Fails(t, result, "refused a mount of "+source)
	}
	result, _ := run(t, binding(shell("true"), link, "/tmp/v"))
	result, _ = run(t, binding(shell("ls /tmp/v"), link, "/tmp/v"), configFrom(t, result.Stderr)...)
	check.Prints(t, result, "token")

	spec := shell("true")
	for _, own := range []string{k3s + "/storage/pvc-1", hostname, subPath(t, pod, "data", k3s+"/storage/pvc-1/data")} {
		binding(spec, own, "/tmp/"+check.UniqueName("v"))
	}
	result, _ = run(t, spec)
	check.OK(t, result)
}

func TestAFolderThatOnlySomeNodesHaveCredentialsInIsRefusedOnThose(t *testing.T) {
	check.NoError(t, os.MkdirAll("/etc/ssl", 0o755))
	spec := binding(shell("true"), "/etc/ssl", "/tmp/v", "ro")
	result, _ := run(t, spec)
	check.OK(t, result)
	check.NoError(t, os.Mkdir("/etc/ssl/etcd", 0o755))
	defer func() { check.NoError(t, os.Remove("/etc/ssl/etcd")) }()
	result, _ = run(t, spec)
	check.Fails(t, result, "credentials in /etc/ssl/etcd")
}

func TestAServiceAccountsTokenIsLeftOutWhereverItIsMounted(t *testing.T) {
	jwt := func(subject string) string {
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"`+subject+`"}`)) + ".c2ln"
	}
	pod := t.TempDir() + "/pods/1"
	volume := func(name, content string) string {
		folder := pod + "/volumes/kubernetes.io~" + name
		writeFile(t, folder+"/..2030_01_01/file", content)
		check.NoError(t, os.Symlink("..2030_01_01", folder+"/..data"))
		check.NoError(t, os.Symlink("..data/file", folder+"/file"))
		return folder
	}
	token := jwt("system:serviceaccount:tenant:default")
	identity, settings := volume("projected/identity", token), volume("projected/settings", jwt("someone"))
	spec := shell("echo $(find /tmp /run -name file | sort)")
	spec.Mounts = append(spec.Mounts, specs.Mount{Type: "tmpfs", Source: "tmpfs", Destination: "/run"})
	for destination, source := range map[string]string{
		"/run/secrets/azure/wi": identity, "/run/secrets/tokens": identity, "/tmp/anywhere": identity,
		"/tmp/legacy": volume("secret/legacy", token), "/tmp/part/file": subPath(t, pod, "identity", identity+"/file"),
		"/run/secrets/settings": settings, "/tmp/setting/file": subPath(t, pod, "settings", settings+"/file"),
	} {
		binding(spec, source, destination, "ro")
	}
	check.Contains(t, check.OK(t, control(t, spec)), "/tmp/anywhere/file", "/tmp/part/file")
	result, id := run(t, spec, config(t, "profiles.default.require.no_service_account = true")...)
	check.Prints(t, result, "/run/secrets/settings/..2030_01_01/file /run/secrets/settings/file /tmp/setting/file")
	check.Contains(t, hardened("why", "--changes", id).Stdout, "token at /tmp/anywhere")
}

func TestABindFromInsideAnEarlierMountIsRefusedByName(t *testing.T) {
	volume := t.TempDir()
	writeFile(t, volume+"/inner/file", "content")
	nested := func(source string) *specs.Spec {
		return binding(binding(shell("cat /tmp/v/file"), volume, "/root"), source, "/tmp/v")
	}
	check.Prints(t, control(t, nested(root+"/root/inner")), "content")
	result, _ := run(t, nested(root+"/root/inner"))
	check.Fails(t, result, "inside the container's earlier mount at /root", "mount "+volume+"/inner in its place")
	result, _ = run(t, nested(volume+"/inner"))
	check.Prints(t, result, "content")
	result, _ = run(t, nested(root+"/proc"))
	check.Fails(t, result, "inside the container's earlier mount at /proc")
}
