package privileges

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Without no_new_privs, init meets the late filter before it changes user, and before the monitor knows the container.
func TestThePermitWorksWithEachKeyThatSupervisesCalls(t *testing.T) {
	const script = "echo $HOME $(id -u) $(" + sudo + "/bin/id -u)"
	for name, profile := range map[string]string{
		"none":       "",
		"temp_only":  "filesystem.mode = 'temp_only'",
		"read_only":  "filesystem = { mode = 'read_only', on_write = 'kill' }",
		"learn":      "learn = true",
		"processes":  "limits.processes = 8",
		"disk_write": "limits.disk_write = '1GiB'",
		"exec_time":  "limits.exec_time = '10m'",
		"output":     "limits.output = '1MiB'",
	} {
		t.Run(name, func(t *testing.T) {
			first := newJob(t, permit+profile, script)
			check.Prints(t, first.run(), "/ 1000 0")
			first.isClean(record.Exited)

			running := newJob(t, permit+profile, "exec sleep 600").start()
			check.Prints(t, running.exec(script), "/ 1000 0")
			running.isClean(record.Running)
		})
	}
}

func TestThePermitWorksWithOneProgram(t *testing.T) {
	j := newJob(t, permit+"require.one_program = true", "")
	j.Process.Args = strings.Fields("/bin/sudo wait")
	check.Prints(t, rig.Run(rig.Hardened, "exec", j.start().id, "/bin/sudo", "call", "setuid", "0"), "ok")
	j.isClean(record.Running)
	rig.Run(rig.Hardened, "exec", j.id, "/bin/sudo", "root", "/bin/true")
	check.Contains(t, j.verdict(record.PolicyViolation).Reason, "one_program")
}

// The learned list of calls lacks most of those that init makes.
func TestALearnedProfileKeepsThePermit(t *testing.T) {
	const script = sudo + "/bin/id -u"
	trial := newJob(t, permit+"learn = true", script)
	check.Prints(t, trial.run(), "0")
	learned := check.OK(t, rig.Run(rig.Hardened, "--config", trial.config, "learn", "--name", "learned", trial.id))
	check.Contains(t, learned, "There is no list of programs", "syscalls = [")
	underLearned := func() *job {
		j := newJob(t, permit+"learn = true", script)
		folder := filepath.Join(filepath.Dir(j.config), "conf.d")
		check.NoError(t, os.Mkdir(folder, 0o755))
		check.NoError(t, os.WriteFile(filepath.Join(folder, "learned.toml"), []byte(learned), 0o644))
		j.Annotations = map[string]string{"hardened.profile": "learned"}
		j.Process.Rlimits = nil
		return j
	}
	first := underLearned()
	check.Prints(t, first.run(), "0")
	first.isClean(record.Exited)

	created := underLearned()
	created.Process.Args = []string{"probe", "wait"}
	check.Prints(t, created.start().exec(sudo+"/bin/probe call sync"), "ENOSYS")
}

func TestARequestsFilterCannotLeaveInitHalfDead(t *testing.T) {
	filtering := func(action specs.LinuxSeccompAction, name string) *job {
		j := newJob(t, permit, "echo ran")
		rule := specs.LinuxSyscall{Names: []string{name}, Action: action}
		j.Linux.Seccomp = &specs.LinuxSeccomp{DefaultAction: specs.ActAllow, Syscalls: []specs.LinuxSyscall{rule}}
		return j
	}
	for _, name := range strings.Fields("prctl capget capset setuid setgid setgroups chdir getcwd getppid newfstatat") {
		j := filtering(specs.ActErrno, name)
		check.Fails(t, j.run(), "it answers "+name, "the runtime needs that call")
	}
	for _, name := range strings.Fields("fchown faccessat2 close_range fsopen") {
		check.Prints(t, filtering(specs.ActErrno, name).run(), "ran")
		check.Fails(t, filtering(specs.ActKillThread, name).run(), "the request's seccomp filter")
	}
	control := filtering(specs.ActErrno, "capset")
	control.Process.NoNewPrivileges = true
	check.Prints(t, control.run(), "ran")
}
