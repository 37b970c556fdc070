package integration

import (
	"hardened/integration/internal/check"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// GKE mounts the kubelet's folder a second time, below the folder that has the node's credentials.
func TestAPodsOwnVolumesAreMountedOnGKE(t *testing.T) {
	const kubelet, home = "/var/lib/kubelet", "/home/kubernetes"
	const pod, second = kubelet + "/pods/gke", home + "/containerized_mounter/rootfs" + kubelet
	check.NoError(t, unix.Mount("tmpfs", "/home", "tmpfs", 0, ""))
	t.Cleanup(func() { check.NoError(t, unix.Unmount("/home", unix.MNT_DETACH)) })
	writeFile(t, pod+"/etc-hosts", "hosts")
	writeFile(t, home+"/kube-env", "")
	check.NoError(t, os.MkdirAll(second, 0o755))
	check.NoError(t, unix.Mount(kubelet, second, "", unix.MS_BIND, ""))

	result, _ := run(t, binding(shell("cat /tmp/v"), pod+"/etc-hosts", "/tmp/v"))
	check.Prints(t, result, "hosts")
	for _, source := range []string{home + "/kube-env", subPath(t, pod, "host", home+"/kube-env")} {
		result, _ = run(t, binding(shell("true"), source, "/tmp/v", "ro"))
		check.Fails(t, result, "refused a mount of "+source, "credentials")
	}
}
