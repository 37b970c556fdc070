package privileges

import (
	"encoding/binary"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// newRootJob runs a script as the root that sudo makes.
func newRootJob(t *testing.T, profile, script string) *job {
	j := newJob(t, permit+profile, sudo+`/bin/sh -c "[ \$(id -u) = 0 ] || exit; $SCRIPT"`)
	j.Process.Env = append(j.Process.Env, "SCRIPT="+script)
	return j
}

func TestTheFourProtectionsHoldAfterSudo(t *testing.T) {
	check.FourProtections(t, fixture.Outside, func(t *testing.T, runtime, script string) (name, output string) {
		j := newRootJob(t, "", script)
		j.Process.Args[2] = "exec " + sudo + `/bin/sh -c "$SCRIPT"`
		check.OK(t, rig.Run("cp", "/etc/resolv.conf", j.file("etc/resolv.conf")))
		if runtime == "hardened" {
			result := j.run()
			return j.id, result.Stdout + result.Stderr
		}
		result := rig.Run(rig.Runc, "run", "--bundle", check.Must(rig.WriteBundle(j.Spec))(t), j.id)
		return j.id, result.Stdout + result.Stderr
	})
}

// The capability is permitted, so that it is the filter that says no.
func TestRootMakesNoMountAndNoNamespace(t *testing.T) {
	script := fmt.Sprintf("probe mount; probe call unshare %d; probe call unshare %d",
		unix.CLONE_NEWNS, unix.CLONE_NEWNET)
	withAdmin := func(profile string) *job {
		j := newRootJob(t, "permit.capabilities = ['CAP_SYS_ADMIN']\n"+profile, script)
		j.Process.Capabilities.Bounding = append([]string{"CAP_SYS_ADMIN"}, rig.DockerCapabilities...)
		return j
	}
	check.Prints(t, withAdmin("permit.syscalls = ['mount', 'unshare']").run(), lines("ok", "ok", "ok"))
	j := withAdmin("")
	check.Prints(t, j.run(), lines("EPERM", "EPERM", "EPERM"))
	check.Contains(t, fmt.Sprint(j.verdict(record.Exited).Denials), "mount", "unshare")
}

// Init tries fsopen under the filter, and is not blamed for it.
func TestTheWorkloadsFirstWatchedCallIsRecorded(t *testing.T) {
	j := newJob(t, permit, "sleep 600").start()
	check.Prints(t, rig.Run(rig.Hardened, "exec", j.id, "/bin/sudo", "call", "fsopen"), "EPERM")
	denials := j.verdict(record.Running).Denials
	if len(denials) != 1 || denials[0].What != "fsopen" || denials[0].Count != 1 {
		t.Errorf("want one denial of fsopen, got %+v", denials)
	}
}

func TestRootHasNoCapabilityBeyondTheBoundingSet(t *testing.T) {
	const script = "grep -E 'Cap(Eff|Bnd)' /proc/self/status | cut -f2"
	const dockers, trimmed = 0xa80425fb, 1<<unix.CAP_NET_RAW | 1<<unix.CAP_MKNOD
	twice := func(set uint64) string { return strings.TrimSpace(strings.Repeat(fmt.Sprintf("%016x\n", set), 2)) }
	check.Prints(t, newRootJob(t, "", script).run(), twice(dockers&^trimmed))

	j := newRootJob(t, "", script)
	j.Process.Capabilities.Bounding = []string{"CAP_SETUID", "CAP_SETGID"}
	check.Prints(t, j.run(), twice(1<<unix.CAP_SETUID|1<<unix.CAP_SETGID))
}

func TestFileCapabilitiesWorkWithinTheBoundingSet(t *testing.T) {
	const revision2, effective = 0x02000000, 1
	for _, c := range []struct {
		name, profile, want string
		flags, capabilities uint32
	}{
		{"inside", permit, "ok", effective, 1 << unix.CAP_SETUID},
		{"partly outside", permit, "Operation not permitted", effective, 1<<unix.CAP_SETUID | 1<<unix.CAP_SYS_ADMIN},
		{"outside and optional", permit, "EPERM", 0, 1 << unix.CAP_SYS_ADMIN},
		{"no permit", private, "EPERM", effective, 1 << unix.CAP_SETUID},
	} {
		t.Run(c.name, func(t *testing.T) {
			j := newJob(t, c.profile, "tool call setuid 0; true")
			j.install("bin/tool", 0, 0)
			value := check.Must(binary.Append(nil, binary.LittleEndian,
				[5]uint32{revision2 | c.flags, c.capabilities}))(t)
			check.NoError(t, unix.Setxattr(j.file("bin/tool"), "security.capability", value, 0))
			check.Contains(t, check.OK(t, j.run()), c.want)
			j.isClean(record.Exited)
		})
	}
}

func TestBudgetsHoldAfterSudo(t *testing.T) {
	check.Contains(t, newRootJob(t, "limits.processes = 4", "probe breed 8").run().Stdout, "EAGAIN")
	check.Prints(t, newRootJob(t, "limits.processes = 16", "probe breed 8").run(), "8 ok")

	j := newRootJob(t, "limits.cpu_time = '500ms'", "while :; do :; done")
	j.run()
	j.verdict(record.CPUExceeded)
}

func TestTheFilesystemModeHoldsAfterSudo(t *testing.T) {
	const script = "touch /etc/file && echo ok"
	check.Prints(t, newRootJob(t, "", script).run(), "ok")
	j := newRootJob(t, "filesystem.mode = 'temp_only'", script)
	check.Fails(t, j.run(), "Read-only")
	check.Contains(t, fmt.Sprint(j.verdict(record.Exited).Denials), "/etc/file")
}
