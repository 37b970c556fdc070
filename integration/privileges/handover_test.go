package privileges

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"

	"golang.org/x/sys/unix"
)

// Any program of an image can be a link to /proc/self/exe, and the workload can write to that process's memory.
func TestOurOwnProgramIsTheWorkloadOnceItIsRun(t *testing.T) {
	const tempOnly = "filesystem.mode = 'temp_only'"
	write := []string{"/proc/self/exe", "--log", "/etc/log", "list"}
	t.Run("first", func(t *testing.T) {
		j := newJob(t, permit+tempOnly, "")
		j.Process.Args = write
		j.run()
		check.Contains(t, fmt.Sprint(j.verdict(record.Exited).Denials), "/etc/log")
	})
	for name, profile := range map[string]string{"exec": permit, "exec without the permit": ""} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, profile+tempOnly, "exec sleep 600").start()
			rig.Run(rig.Hardened, append([]string{"exec", j.id}, write...)...)
			check.Contains(t, fmt.Sprint(j.verdict(record.Running).Denials), "/etc/log")
		})
	}
}

// The monitor takes init's calls for the runtime's, so nobody in the container may steer it.
func TestRootCannotTraceInit(t *testing.T) {
	j := newJob(t, permit+"permit.syscalls = ['ptrace']\npermit.capabilities = ['CAP_SYS_PTRACE']", "exec sleep 600")
	j.Process.Capabilities.Bounding = append([]string{"CAP_SYS_PTRACE"}, rig.DockerCapabilities...)
	bundle := check.Must(rig.WriteBundle(j.Spec))(t)
	check.OK(t, rig.Run(rig.Hardened, "--config", j.config, "create", "--bundle", bundle, j.id))
	trace := fmt.Sprintf("%s/bin/probe call ptrace %d 1", sudo, unix.PTRACE_SEIZE)
	check.Prints(t, j.exec(trace), "EPERM")

	check.OK(t, rig.Run(rig.Hardened, "start", j.id))
	check.NoError(t, rig.Await(func() error { return j.exec("grep -q sleep /proc/1/comm").Err() }))
	check.Prints(t, j.exec(trace), "ok")
}
