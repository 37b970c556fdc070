package users

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"slices"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// inPod has a request join the namespaces of a container, as an engine has a pod's containers.
func inPod(spec *specs.Spec, first container, kinds ...specs.LinuxNamespaceType) *specs.Spec {
	files := map[specs.LinuxNamespaceType]string{"network": "net", "ipc": "ipc", "uts": "uts", "pid": "pid"}
	for _, kind := range kinds {
		rig.JoinNamespace(spec, kind, first.proc+"/ns/"+files[kind])
	}
	return spec
}

func TestAPodHasOneNamespaceInTheEnginesNetwork(t *testing.T) {
	private(t)
	pause := idle()
	rig.JoinNamespace(pause, specs.NetworkNamespace, lan.Path)
	pause.Linux.Sysctl = map[string]string{"net.ipv4.ping_group_range": "0 2147483647", "net.ipv4.tcp_syn_retries": "3"}
	first := start(t, rig.Hardened, pause)
	second := start(t, rig.Hardened, inPod(idle(), first, "network", "ipc", "uts", "pid"))
	namespace := func(c container) string { return check.Must(os.Readlink(c.proc + "/ns/user"))(t) }
	check.Equal(t, "the second's user namespace", namespace(second), namespace(first))
	if other := start(t, rig.Hardened, idle()); uidOnNode(t, other.proc) == uidOnNode(t, first.proc) {
		t.Error("another container has the pod's range")
	}

	const script = `cd /proc/sys/net/ipv4; cat ping_group_range tcp_syn_retries; ls /sys/class/net
		touch /dev/mqueue/queue; httpd -p 80 -h /srv/app; wget -qO- http://127.0.0.1/edited; touch /sys/x`
	result := rig.Run(rig.Hardened, "exec", second.id, "sh", "-ec", script)
	check.Fails(t, result, "Read-only file system")
	check.Contains(t, result.Stdout, "0\t65535\n3\n", "eth0", "one")
}

func TestAPodsContainerHasIDsThatItsFirstLacks(t *testing.T) {
	private(t)
	pause := idle()
	pause.Process.User = specs.User{UID: 1000680000}
	first := start(t, rig.Hardened, pause)
	volume := t.TempDir()
	check.NoError(t, os.Chown(volume, 1234567, 400000))
	spec := inPod(bind(idle(), volume, "/srv"), first, "network", "ipc", "uts")
	spec.Process.User = specs.User{UID: 1000680000, AdditionalGids: []uint32{1000690000}}
	second := start(t, rig.Hardened, spec)
	check.Equal(t, "its user on the node", uidOnNode(t, second.proc), uidOnNode(t, first.proc))
	const script = `id -G; stat -c %u:%g /srv; touch /dev/mqueue/queue; ls /sys/class/net
		httpd -p 80 -h /srv; netstat -tln | grep -c :80`
	check.Prints(t, rig.Run(rig.Hardened, "exec", second.id, "sh", "-ec", script),
		"0 1000690000\n1234567:400000\nlo\n1")

	debugger := inPod(inPod(shell("stat -c %u /proc/1; ls /dev/mqueue"), first, "network", "ipc", "uts"), second, "pid")
	check.Prints(t, run(t, rig.Hardened, debugger), "1000680000\nqueue")
}

func TestNamespacesOfTheNodesRootCanBeJoined(t *testing.T) {
	first := start(t, rig.Runc, idle())
	private(t)
	const script = "hostname; cat /proc/sys/kernel/shmmni; touch /dev/mqueue/queue"
	spec := inPod(shell(script), first, "network", "ipc", "uts")
	spec.Hostname = "pinned"
	spec.Linux.Sysctl["kernel.shmmni"] = "77"
	check.Prints(t, run(t, rig.Hardened, spec), "pinned\n77")
	check.Contains(t, check.OK(t, rig.Run(rig.Runc, "exec", first.id, "ls", "/dev/mqueue")), "queue")

	check.Fails(t, run(t, rig.Hardened, inPod(idle(), first, "pid")),
		"the pid namespace of a container that has other users")
}

// CRI-O makes a pod's namespaces itself, so only the pod's id shows which containers belong together.
func TestAPodOfCRIOHasOneRange(t *testing.T) {
	private(t)
	rootOf := func(pod string) int {
		id := check.UniqueName("c")
		spec := idle()
		spec.Linux.CgroupsPath = "/crio-" + id
		spec.Annotations = map[string]string{"io.kubernetes.pod.namespace": "team", "io.kubernetes.pod.uid": pod}
		t.Cleanup(func() { rig.Run(rig.Hardened, "delete", "--force", id) })
		pidFile := t.TempDir() + "/pid"
		bundle := check.Must(rig.WriteBundle(spec))(t)
		check.OK(t, rig.Run(rig.Hardened, "create", "--pid-file", pidFile, "--bundle", bundle, id))
		return uidOnNode(t, "/proc/"+string(check.Must(os.ReadFile(pidFile))(t)))
	}
	if first, same, other := rootOf("a"), rootOf("a"), rootOf("b"); first == 0 || first != same || first == other {
		t.Errorf("the roots of one pod are %d and %d, and that of another %d", first, same, other)
	}
}

func TestTheHostsNamespaces(t *testing.T) {
	private(t, "permit.host_namespaces = ['network', 'ipc', 'uts', 'pid']")
	without := func(kinds ...specs.LinuxNamespaceType) *specs.Spec {
		spec := shell("hostname; ls /sys/class/net")
		spec.Hostname = ""
		isHosts := func(n specs.LinuxNamespace) bool { return slices.Contains(kinds, n.Type) }
		spec.Linux.Namespaces = slices.DeleteFunc(spec.Linux.Namespaces, isHosts)
		return spec
	}
	spec := without("network", "ipc", "uts")
	sameAsRunc(t, rig.Runc, rig.Hardened, func(runtime string) string { return check.OK(t, run(t, runtime, spec)) })
	check.Fails(t, run(t, rig.Hardened, without("pid")), "the host's pid namespace", `user_namespace = "engine"`)

	// The runtime, which may write the node's settings, makes none that libcontainer would refuse.
	for _, name := range []string{"net.ipv4.tcp_syn_retries", "kernel.shmmni", "kernel.pid_max", "fs.file-max"} {
		spec.Linux.Sysctl = map[string]string{name: "never written"}
		check.Fails(t, run(t, rig.Hardened, spec), `sysctl "`+name+`"`)
	}
}
