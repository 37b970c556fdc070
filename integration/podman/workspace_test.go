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
