package task

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const learning = "learn = true\n"

// learnFrom returns a drop-in for the profile "learned".
func learnFrom(j *job, more ...string) string {
	j.t.Helper()
	return check.OK(j.t, rig.Run(rig.Hardened, append(append(j.flags, "learn", "--name", "learned", j.id), more...)...))
}

func (j *job) underLearned(dropIn string) *job {
	folder := filepath.Join(filepath.Dir(j.flags[1]), "conf.d")
	check.NoError(j.t, os.MkdirAll(folder, 0o755))
	check.NoError(j.t, os.WriteFile(filepath.Join(folder, "learned.toml"), []byte(dropIn), 0o644))
	return j.under("learned")
}

func TestALearnedProfileRunsTheJobAndLittleElse(t *testing.T) {
	fixture.Outside.SetName("wanted.example.com", rig.Server4)
	fixture.Outside.SetName("unused.example.com", rig.Server4)
	const profile = learning + `network.allow = ["*.example.com", "` + rig.Server4 + `:7"]`
	newRun := func(script string) *job {
		j := shellJob(t, profile, script).install(rig.Probe, "/opt/tool").install(rig.Probe, "/opt/other")
		j.volume("/data")
		check.NoError(t, os.WriteFile(j.file("opt/[odd] \"script\""), []byte("#!/bin/sh\necho script"), 0o755))
		return j
	}
	const script = `wget -qO- http://wanted.example.com; echo; /opt/tool connect udp ` + rig.Server4 + `:7; /opt/tool lookup denied.example.org
		mkdir -p /data/$$/deep /made/here; echo >/data/$$/deep/file; cp /opt/tool /tmp/copy$RANDOM; /tmp/copy* sleep 1; cd /opt; ./?odd*`
	const want = "hello from wanted.example.com\nok\nNXDOMAIN\nok\nscript"
	trial := newRun(script)
	check.Prints(t, trial.run(), want)
	learned := learnFrom(trial)
	t.Log(learned)
	check.Contains(t, learned, `writable = ["/data", "/made", "/tmp"]`, `"/tmp/**"`, `allow = ["`+rig.Server4+`:7", "wanted.example.com:80"]`, `#   "denied.example.org",`, "wall_time")
	check.Prints(t, newRun(script).underLearned(learned).run(), want)

	for deed, outcome := range map[string]string{
		"/opt/other sleep 1": "Permission denied", "echo >/etc/file && echo ok": "Read-only", "/opt/tool lookup unused.example.com": "NXDOMAIN", "/opt/tool call sync": "ENOSYS",
	} {
		check.Prints(t, newRun(deed).run(), "ok")
		j := newRun(deed).underLearned(learned)
		check.Contains(t, j.run().Stdout, outcome)
		check.Equal(t, deed+": denials", len(j.verdict(record.Exited).Denials), 1)
	}
}

func TestAListOfSyscallsNarrowsEveryProcess(t *testing.T) {
	trial := newJob(t, learning, "probe wait").start()
	check.Prints(t, trial.exec("probe call getppid"), "ok")
	j := newJob(t, "", "probe wait").underLearned(learnFrom(trial)).start()
	check.Prints(t, j.exec("probe call getppid"), "ok")
	check.Prints(t, trial.exec("probe call getpgrp"), "ok")
	check.Prints(t, j.exec("probe call getpgrp"), "ENOSYS")
	check.Contains(t, j.denial(record.SyscallDenial, "getpgrp").Hint, `"getpgrp"`, "syscalls", "[profiles.learned]")
	check.Prints(t, j.exec("probe call unshare"), "EPERM")
}

func TestAServerLearnsNoBudgets(t *testing.T) {
	j := shellJob(t, learning, "exec sh -c 'trap exit TERM; touch /ready; sleep 600 & wait; true'").start()
	check.NoError(t, rig.Await(func() error { return j.exec("test -e /ready").Err() }))
	check.OK(t, rig.Run(j.runtime, "kill", j.id, "TERM"))
	j.verdict(record.Exited)
	if learned := learnFrom(j); strings.Contains(learned, "wall_time") {
		t.Errorf("a server has a budget:\n%s", learned)
	}
}

func TestLearnSaysWhyItCannot(t *testing.T) {
	plain := newJob(t, "", "true")
	check.OK(t, plain.run())
	learn := func(args ...string) rig.Result { return rig.Run(rig.Hardened, append([]string{"learn"}, args...)...) }
	check.Fails(t, learn("--name", "mine", plain.id), "does not learn", "learn = true under [profiles.default]")
	check.Fails(t, learn("--name", "judge", plain.id), "built-in")
	check.Fails(t, learn("--name", "a b", plain.id), "a profile's name is")
	check.Fails(t, learn("--name", "mine", "nothing-of-this-name"), "no record")
	check.Fails(t, learn(plain.id), "--name")
}

func TestTheHookOnEveryCallIsThereOnlyWhileRecording(t *testing.T) {
	hooks := func() string {
		links := map[string]bool{} // the monitor has a second descriptor of each, for a new keeper
		for _, name := range check.Must(filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", rig.MonitorPID())))(t) {
			if info, _ := os.ReadFile(name); strings.Contains(string(info), "sys_enter") {
				links[string(info)] = true
			}
		}
		return fmt.Sprint(len(links))
	}
	plain := newJob(t, "", "probe wait").start()
	check.Eventually(t, "0", hooks)
	first, second := newJob(t, learning, "probe wait").start(), newJob(t, learning, "probe wait").start()
	check.OK(t, rig.Run(rig.Hardened, "delete", "--force", first.id))
	check.Equal(t, "hooks", hooks(), "1")
	check.OK(t, rig.Run(rig.Hardened, "delete", "--force", second.id))
	check.Equal(t, "hooks", hooks(), "0")
	check.Equal(t, "a record of a container that does not learn", check.Must(rig.Why(plain.id))(t).Behaviour, nil)
}
