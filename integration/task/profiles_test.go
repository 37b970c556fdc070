package task

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/policy"
	"os"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const (
	mebibyte = 1 << 20
	// generous is what an operator might have done to the default profile. It must not open the closed ones.
	generous = `network.allow = ["` + rig.Server4 + `:7"]`
)

// Each limit is shown to be in force here, and to have its effect in the tests of budgets and of caps.
func TestEachProfilesLimits(t *testing.T) {
	for name, want := range map[string]policy.Limits{
		"default":     {Memory: 512 * mebibyte},
		"agent":       {Memory: 2048 * mebibyte, Budgets: policy.Budgets{WallMS: 3600_000, DiskWrite: 5120 * mebibyte}},
		"compile":     {Memory: 1024 * mebibyte, Budgets: policy.Budgets{CPUMS: 30_000, WallMS: 60_000, Scratch: 512 * mebibyte}},
		"judge":       {Memory: 256 * mebibyte, OpenFiles: 64, Budgets: policy.Budgets{CPUMS: 2000, WallMS: 10_000, Output: 16 * mebibyte, Scratch: 64 * mebibyte}},
		"adversarial": {Memory: 512 * mebibyte, OpenFiles: 100, Budgets: policy.Budgets{Processes: 5, Execs: 100, ExecMS: 60_000, Scratch: 64 * mebibyte}},
		"red":         {Memory: 512 * mebibyte, Budgets: policy.Budgets{WallMS: 300_000, Scratch: 64 * mebibyte}},
		"black":       {Memory: 50 * mebibyte, Budgets: policy.Budgets{WallMS: 30_000, Scratch: 16 * mebibyte}},
		"gray":        {Memory: 512 * mebibyte, Budgets: policy.Budgets{WallMS: 300_000, Scratch: 64 * mebibyte}},
		"white":       {Memory: 512 * mebibyte, Budgets: policy.Budgets{WallMS: 300_000, Scratch: 64 * mebibyte}},
	} {
		j := newJob(t, "", "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes").under(name)
		output, got := j.run().Stdout, *j.verdict(record.Exited).Limits
		want.MilliCPUs, want.Tasks, want.OpenFiles = 2000, 1024, cmp.Or(want.OpenFiles, got.OpenFiles)
		check.Equal(t, name, got, want)
		check.Equal(t, name+"'s memory cap", output, fmt.Sprint(want.Memory))
	}
	for _, name := range []string{"red", "black", "gray", "white"} {
		check.Fails(t, newJob(t, "", "true").under(name).annotated("hardened.limits.memory", "513m").run(), "ceilings.memory is 512MiB")
		check.Fails(t, newJob(t, "", "true").under(name).annotated("hardened.limits.wall_time", "301s").run(), "ceilings.wall_time is 5m")
	}
}

func TestEachProfilesNetwork(t *testing.T) {
	// Nothing listens on loopback, so a connection that is let through is refused.
	for name, want := range map[string]string{
		"agent": "ok ECONNREFUSED", "red": "EPERM ECONNREFUSED", "white": "EPERM ECONNREFUSED",
		"compile": "EPERM EPERM", "adversarial": "EPERM EPERM", "black": "EPERM EPERM", "gray": "EPERM EPERM",
	} {
		check.Prints(t, shellJob(t, generous, "echo $(probe connect tcp "+rig.Server4+":7) $(probe connect tcp 127.0.0.1:9)").under(name).run(), want)
	}
	check.Prints(t, newJob(t, "", "probe connect tcp "+rig.Server4+":7").under("agent").run(), "EPERM")
	withSockets := generous + "\n[profiles.judge]\nrequire.one_program = false"
	check.Prints(t, newJob(t, withSockets, "probe connect tcp 127.0.0.1:9").under("judge").run(), "EPERM")

	const mocked = "[profiles.red.network.mocks]\n'bank.example:80' = '" + rig.Server4 + ":80'"
	check.Contains(t, shellJob(t, mocked, "wget -qO- http://bank.example/; wget -qO- http://api.example.com/").under("red").run().Stdout, "hello from bank.example", "bad address")
}

func TestEachProfilesFiles(t *testing.T) {
	for name, want := range map[string]string{
		"agent": "ok ok ok", "compile": "ok EROFS EROFS", "judge": "ok EROFS EROFS", "adversarial": "ok EROFS EROFS", "red": "ok EROFS EROFS", "white": "ok EROFS EROFS",
	} {
		var got []string
		for _, file := range []string{"/tmp/new", "/root/new", "/data/new"} {
			j := newJob(t, "", "probe fill buffered "+file+" 1").under(name)
			j.volume("/data")
			got = append(got, j.run().Stdout)
		}
		check.Equal(t, name, strings.Join(got, " "), want)
	}
	black := shellJob(t, "", "stat -f -c %T /tmp; "+writableOf("/root /tmp")).under("black")
	check.Prints(t, black.run(), "tmpfs\n/tmp")
	black = newJob(t, "", "true").under("black")
	black.volume("/data")
	check.Fails(t, black.run(), "a volume at /data")
	newJob(t, "", "probe survive fill buffered /tmp/new 1").under("gray").ends(record.PolicyViolation, "tried to write to /tmp/new")
}

func TestEachProfilesTokenAndCapabilities(t *testing.T) {
	const token = "/var/run/secrets/kubernetes.io/serviceaccount"
	for _, name := range []string{"default", "agent", "compile", "judge", "adversarial", "red", "black", "gray", "white"} {
		j := newJob(t, "", "grep -hs -e ^CapBnd -e ^CapEff -e token /proc/self/status "+token+"/token").under(name)
		check.NoError(t, os.WriteFile(j.volume(token)+"/token", []byte("the token\n"), 0o644))
		output := j.run().Stdout
		check.Equal(t, name+" has the token", strings.Contains(output, "the token"), name == "default")
		check.Equal(t, name+" has no capability", strings.Count(output, "\t0000000000000000") == 2, name != "default" && name != "agent")
	}
}

func TestJudgeAllowsOneProgramWithThreads(t *testing.T) {
	for command, reason := range map[string]string{
		"probe become /bin/true": "tried to run another program", "probe breed 1": "tried to start another process",
		"probe call socket 2 1": "opened an internet socket", "probe call socket 10 2": "opened an internet socket",
	} {
		check.OK(t, newJob(t, "", command).run())
		check.Contains(t, newJob(t, "", command).under("judge").ends(record.PolicyViolation, reason).Hint, "one_program = false")
	}
	check.Contains(t, check.OK(t, newJob(t, "", "probe spin 8 20").under("judge").run()), "ok")
	unix := newJob(t, "", "probe call socket 1 1").under("judge")
	check.Prints(t, unix.run(), "EAFNOSUPPORT")
	check.Equal(t, "denials", len(unix.verdict(record.Exited).Denials), 0)

	// Neither a list of programs nor a hook counts as the program's own doing.
	listed := newJob(t, "programs = ['/bin/probe']", "probe sleep 0").under("judge")
	listed.Hooks = &specs.Hooks{StartContainer: []specs.Hook{{Path: "/bin/true"}}}
	check.Prints(t, listed.run(), "ok")
	newJob(t, "", "probe spin 2 20000").under("judge").ends(record.CPUExceeded, "limits.cpu_time is 2s")
	newJob(t, "", "probe flood 64").under("judge").ends(record.OutputExceeded, "limits.output is 16MiB")
	check.Prints(t, newJob(t, "", "probe open 100").under("judge").run(), "EMFILE")
}

func TestAdversarialKillsOnAFullWorkingSet(t *testing.T) {
	holding := func(profile, amount string) *job {
		return newJob(t, "", "probe hold "+amount+" 1500").under(profile).annotated("hardened.limits.memory", "64m")
	}
	check.Equal(t, "patterns", patterns(holding("adversarial", "59").ends(record.MemoryExceeded, "kill_on_memory ends it past 90%")), "resource_exhaustion")
	holding("adversarial", "45").ends(record.Exited)
	holding("red", "59").ends(record.Exited)
	check.Prints(t, newJob(t, "", "probe breed 20").under("adversarial").run(), "4 EAGAIN")
}

func TestBlackFiltersItsOutput(t *testing.T) {
	const script = `printf '\033]0;title\007\033[31mplain\033[0m\n'; head -c 20000 /dev/zero | tr '\0' '\377'; echo; echo key sk-0123456789abcdefghij here; echo ticket-42`
	check.Contains(t, shellJob(t, "", script).under("red").run().Stdout, "\x1b[31m", "\xff", "sk-0123456789abcdefghij")
	check.Prints(t, shellJob(t, "", script).under("black").run(), "plain\n[binary output withheld]\nkey [redacted] here\nticket-42")
	j := newJob(t, "[profiles.black]\noutput.redact = ['ticket-\\d+']", "sleep 20").under("black").start()
	check.Equal(t, "an exec's stderr", strings.HasSuffix(j.exec("sh -c", "echo ticket-42 >&2").Stderr, "[redacted]"), true)
}
