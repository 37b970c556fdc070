package integration

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// anothersUserNamespace returns the path of one that root does not own, as containerd makes for a pod.
func anothersUserNamespace(t *testing.T) string {
	t.Helper()
	holder := exec.Command("unshare", "--user", "sleep", "600")
	holder.Dir = "/"
	holder.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 100000, Gid: 100000}, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN}}
	check.NoError(t, holder.Start())
	t.Cleanup(func() { _, _ = holder.Process.Kill(), holder.Wait() })
	dir := fmt.Sprintf("/proc/%d/", holder.Process.Pid)
	for _, name := range []string{"uid_map", "gid_map"} {
		check.NoError(t, rig.Await(func() error { return os.WriteFile(dir+name, []byte("0 100000 65536"), 0) }))
	}
	return dir + "ns/user"
}

func TestRlimitsHoldInAnothersUserNamespaceWithoutCapSysResource(t *testing.T) {
	const show = "echo $(ulimit -Sn) $(ulimit -Hn) $(ulimit -Hr) $(ls /proc/self/fd)"
	const want = "100 200 0 0 1 2 3"
	lacking := func(args ...string) rig.Result {
		return rig.Run("setpriv", append([]string{"--bounding-set=-sys_resource", rig.Hardened}, args...)...)
	}
	spec := rig.WithoutSudo(shell(show + " >/dev/shm/first; exec probe wait"))
	spec.Process.Rlimits = []specs.POSIXRlimit{{Type: "RLIMIT_NOFILE", Soft: 100, Hard: 200}}
	spec.Linux.Namespaces = append(spec.Linux.Namespaces, specs.LinuxNamespace{Type: specs.UserNamespace, Path: anothersUserNamespace(t)})
	spec.Linux.UIDMappings = []specs.LinuxIDMapping{{HostID: 100000, Size: 65536}}
	spec.Linux.GIDMappings = spec.Linux.UIDMappings
	id := newID(t, rig.Hardened)
	check.OK(t, lacking("run", "--detach", "--bundle", bundleOf(t, spec), id))
	check.Prints(t, lacking("exec", id, "sh", "-c", show), want)
	check.Eventually(t, want, func() string { return lacking("exec", id, "cat", "/dev/shm/first").Stdout })
}
