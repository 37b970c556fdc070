//go:build lane

package podman

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"
)

const showRoot = "awk '{ print $2; exit }' /proc/self/uid_map"

func TestAContainerUnderWorkspace(t *testing.T) {
	check.NodeConfig(t, `default_profile = "workspace"`)
	const work = "touch /made /data/made; chown 7:8 /data/made; stat -c %u:%g /made /data/made /etc/hosts"
	var outputs, roots []string
	for _, runtime := range []string{"runc", "hardened"} {
		volume := t.TempDir()
		const run = "run --detach --pull never --volume"
		id := check.OK(t, podman(runtime, run, volume+":/data", rig.CRIImage, "probe", "wait"))
		t.Cleanup(func() { podman(runtime, "rm --force --time 0", id) })
		check.Eventually(t, "waiting", func() string { return podman(runtime, "logs", id).Stdout })
		outputs = append(outputs, check.OK(t, podman(runtime, "exec --tty", id, "sh", "-ec", work)))
		roots = append(roots, check.OK(t, podman(runtime, "exec", id, "sh", "-c", showRoot)))
		check.Prints(t, rig.Run("stat", "-c", "%u:%g", volume+"/made"), "7:8")
	}
	check.Equal(t, "owners", outputs[1], outputs[0])
	check.Equal(t, "the control's root", roots[0], "0")
	check.Equal(t, "its root is the node's", roots[1] == "0", false)
}

// Podman copies as the node's root in the container's mounts, on which that root has no id.
func TestACopyIntoWorkspaceNeedsAStopOrPodmansNamespace(t *testing.T) {
	check.NodeConfig(t, `default_profile = "workspace"`)
	check.NodeFile(t, "/etc/subuid", "containers:300000:65536\n")
	check.NodeFile(t, "/etc/subgid", "containers:300000:65536\n")
	start := func(options string) string {
		id := check.OK(t, podman("hardened", "run --detach --pull never "+options, rig.CRIImage, "probe", "wait"))
		t.Cleanup(func() { podman("hardened", "rm --force --time 0", id) })
		return id
	}
	copyInto := func(id string) rig.Result { return podman("hardened", "cp /etc/passwd", id+":/copy") }
	private, podmans := start(""), start("--userns auto")
	check.Fails(t, copyInto(private), "value too large")
	check.OK(t, podman("hardened", "stop --time 0", private))
	check.OK(t, copyInto(private))
	check.OK(t, podman("hardened", "start", private))
	check.OK(t, copyInto(podmans))
	for _, id := range []string{private, podmans} {
		check.Prints(t, podman("hardened", "exec", id, "stat", "-c", "%u:%g", "/copy"), "0:0")
	}
}

func TestAPodUnderWorkspace(t *testing.T) {
	check.NodeConfig(t, `default_profile = "workspace"`)
	pod := check.OK(t, podman("hardened", "pod create --infra-image", rig.CRIImage, "--infra-command", "probe wait"))
	t.Cleanup(func() { podman("hardened", "pod rm --force --time 0", pod) })
	run := func(script string) string {
		return check.OK(t, podman("hardened", "run --rm --pull never --pod", pod, rig.CRIImage, "sh", "-ec", script))
	}
	root := run("echo shared >/dev/shm/note; " + showRoot)
	check.Equal(t, "its root is the node's", root == "0", false)
	check.Equal(t, "the second container", run("cat /dev/shm/note; "+showRoot), "shared\n"+root)
}
