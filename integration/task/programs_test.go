package task

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"regexp"
	"strings"
	"testing"
)

// withDynamic adds one of the machine's own programs with its libraries, and returns the path of its loader.
func (j *job) withDynamic(from, to string) (loader string) {
	j.install(from, to)
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(check.OK(j.t, rig.Run("ldd", from)), -1) {
		if j.install(library, library); strings.Contains(library, "/ld-") {
			loader = library
		}
	}
	return loader
}

func TestOnlyListedProgramsRunInEveryDescendant(t *testing.T) {
	const script = `sh -c 'sh -c "probe sleep 0"'; cp /bin/probe /root/copy; /root/copy sleep 0; /opt/tools/probe sleep 0
		printf '#!/bin/probe sleep\n' >/root/script; chmod +x /root/script; /root/script 2>/dev/null || echo no script; mv /root/copy /tmp && ln /tmp/copy /root/link && echo moved`
	withTools := func(profile, script string) *job {
		return shellJob(t, profile, script).install(rig.Probe, "/opt/tools/probe")
	}
	check.Contains(t, withTools("", script).run().Stdout, "ok\nok\nok\n")

	j := withTools(`programs = ["/bin/sh", "/opt/**"]`, script)
	check.Prints(t, j.run(), "sh: probe: Permission denied\nsh: /root/copy: Permission denied\nok\nno script\nmoved")
	check.Contains(t, j.denial(record.ExecDenial, "/bin/probe").Hint, `to permit it, set programs = ["/bin/sh", "/opt/**", "/bin/probe"] under [profiles.default] in /`, "/config.toml")

	j = withTools(`programs = ["/bin/sh"]`, "sleep 600").start()
	check.Fails(t, j.exec("probe sleep 0"), "refused the program /bin/probe: permission denied")
	check.Fails(t, j.exec("missing"), "executable file not found")
	check.Contains(t, j.sh("probe sleep 0").Stdout, "Permission denied")
	check.Fails(t, newJob(t, `programs = ["/bin/sh"]`, "probe sleep 0").run(), "refused the program /bin/probe: permission denied")
	check.Fails(t, newJob(t, `programs = ["/bin/sh"]`, "missing").run(), `exec: "missing": executable file not found in $PATH`)
}

func TestTheStageLeavesNoTrace(t *testing.T) {
	const script = "echo $0 $PWD $(id) $(ulimit -n); env | sort; ls /proc/self/fd; grep -E 'Cap|SigIgn|SigBlk' /proc/self/status"
	seen := func(profile string) string {
		j := shellJob(t, profile, script)
		j.Process.Cwd, j.Process.User.UID, j.Process.Env = "/etc", 65534, append(j.Process.Env, "A=1", "GOMAXPROCS=7", "A=2", "GODEBUG=inittrace=1")
		j.Process.Rlimits[0].Soft = 512
		defer func() { check.Equal(t, "denials", len(j.verdict(record.Exited).Denials), 0) }()
		return check.OK(t, j.run())
	}
	check.Equal(t, "what a process sees", seen(`programs = ["/bin/**"]`), seen(""))
}

func TestTheLoaderCannotBeRunAsAProgram(t *testing.T) {
	try := func(profile string) (*job, string) {
		j := shellJob(t, profile, "")
		j.withDynamic("/bin/echo", "/opt/allowed")
		loader := j.withDynamic("/bin/echo", "/root/other")
		j.Process.Args[2] += "/opt/allowed first; " + loader + " /root/other second; cp " + loader + " /root/copy; /root/copy /root/other third; ln " + loader + " /root/link; /root/link /root/other fourth; true"
		return j, check.OK(t, j.run())
	}
	_, output := try("")
	check.Equal(t, "the control's output", output, "first\nsecond\nthird\nfourth")
	j, output := try(`programs = ["/bin/sh", "/opt/allowed"]`)
	if check.Contains(t, output, "first\nKilled"); regexp.MustCompile("second|third|fourth").MatchString(output) {
		t.Errorf("the loader ran a program:\n%s", output)
	}
	j.denial(record.ExecDenial, "the dynamic loader as a program")
}

func TestAProgramCannotRunFromMemory(t *testing.T) {
	const command = "probe memfd /bin/echo escaped"
	check.Prints(t, newJob(t, "", command).run(), "escaped")
	// Before Linux 6.3 there is no memfd that cannot be executed, and so none at all.
	if output := check.OK(t, newJob(t, `programs = ["/bin/probe"]`, command).run()); output != "EACCES" && output != "EINVAL" {
		t.Errorf("got %q", output)
	}
}

func TestAnAllowedFileCannotBeReplaced(t *testing.T) {
	const script = `try() { eval "$1" 2>/dev/null && echo "$1"; }
		try 'cat /bin/busybox >/opt/one'; try 'cp /bin/probe /app/new'; try 'cp /bin/probe relative'; try 'cp /bin/probe /data/new'
		try 'ln /opt/one /root/link'; try 'rm /opt/one'; try 'touch /opt/other'; true`
	attempt := func(profile string) string {
		j := shellJob(t, profile, script).install(rig.Probe, "/opt/one").install(rig.Probe, "/app/two")
		j.Process.Cwd = "/app"
		j.volume("/data")
		return check.OK(t, j.run())
	}
	check.Equal(t, "changes in the control", strings.Count(attempt(""), "\n")+1, 7)
	const programs = `programs = ["/bin/sh", "/opt/one", "/app/**", "/data/**"]` + "\n"
	check.Equal(t, "changes", attempt(programs), "touch /opt/other")
	check.Equal(t, "changes", attempt(programs+`filesystem.writable = ["/data"]`), "cp /bin/probe /data/new\ntouch /opt/other")

	// A later exec is held to the files that were there at the start, and not to their names.
	j := newJob(t, programs, "sleep 600").install(rig.Probe, "/opt/one").start()
	check.OK(t, j.sh("mv /opt /moved && mkdir /opt && cp /bin/probe /opt/one"))
	check.Fails(t, j.exec("/opt/one sleep 0"), "permission denied")
}

func TestAnAllowedFileHasNoWritableSecondName(t *testing.T) {
	linked := func(profile string) *job {
		j := newJob(t, `programs = ["/opt/one"]`+"\n"+profile, "/opt/one sleep 0").install(rig.Probe, "/opt/one")
		check.NoError(t, os.Link(j.file("opt/one"), j.file("root/alias")))
		return j
	}
	check.Fails(t, linked("").run(), "refused the program /opt/one", "another hard link")
	check.Prints(t, linked(`filesystem.mode = "temp_only"`).run(), "ok")
}

func TestAScriptKnowsTheNameItWasCalledBy(t *testing.T) {
	j := newJob(t, `programs = ["/bin/sh", "/root/**"]`, "sleep 600")
	check.NoError(t, os.WriteFile(j.file("root/real"), []byte("#!/bin/sh\necho $0\n"), 0o755))
	check.NoError(t, os.Symlink("real", j.file("root/alias")))
	check.Prints(t, j.start().exec("/root/alias"), "/root/alias")
}

func TestAContainerWithoutTheKernelsProcIsRefused(t *testing.T) {
	j := newJob(t, `programs = ["/bin/sh"]`, "true")
	j.Mounts = j.Mounts[1:]
	check.NoError(t, os.MkdirAll(j.file("proc/self"), 0o755))
	check.Fails(t, j.install(rig.Probe, "/proc/self/exe").run(), "a container without /proc")
}
