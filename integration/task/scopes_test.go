package task

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"testing"
)

// The tools are copies of the probe, and the shell is a program that several scopes share.
const scoped = `network.allow = ["index.example.com", "api.example.com", "` + rig.Server4 + `:7"]
limits.exec_time = "10m"
[profiles.default.tools.test]
programs = ["/opt/pytest", "/bin/sh"]
writable = ["/work"]
allow = []
[profiles.default.tools.install]
programs = ["/opt/pip", "/opt/git", "/bin/sh"]
allow = ["index.example.com", "` + rig.Server4 + `:7"]
[profiles.default.tools.show]
programs = ["/opt/cat"]
arguments = [{ one_of = ["-n", "-u"], repeat = true }, { under = "/work" }, { pattern = '/etc/\w+', repeat = true }]
`

func scopedJob(t *testing.T, command string) *job {
	t.Helper()
	j := newJob(t, scoped, command).install(rig.Probe, "/opt/pytest").install(rig.Probe, "/opt/pip").install(rig.Probe, "/opt/git").install("/bin/busybox", "/opt/cat")
	check.NoError(t, os.Mkdir(j.file("work"), 0o755))
	return j
}

func TestAScopeHasItsOwnPrograms(t *testing.T) {
	j := scopedJob(t, "sleep 600").start()
	check.Prints(t, j.exec("/opt/pip start /opt/git sleep 0"), "ok\nok")
	check.Prints(t, j.exec("/opt/pytest start /opt/git sleep 0"), "EACCES")
	check.Prints(t, j.exec("/opt/pytest start sh -c", "sh -c '/opt/pip sleep 0' 2>&1 | grep -o denied"), "denied\nok")
	check.Contains(t, j.denial(record.ExecDenial, "/opt/git in the scope test").Hint, `"/opt/git"] under [profiles.default.tools.test]`)

	check.Prints(t, j.exec("/opt/git sleep 0"), "ok")
	check.Fails(t, j.exec("probe sleep 0"), "the profile has tool scopes, and it matches none", `set programs = ["/bin/probe"] under [profiles.default.tools.probe]`)
	check.Fails(t, j.exec("sh -c true"), "it is in the scopes test and install")
	// A link that one scope plants does not get a command into another.
	check.OK(t, j.exec("/opt/pytest start ln -s /opt/pip /work/pytest"))
	check.Fails(t, j.exec("/work/pytest sleep 0"), "it matches none")
}

func TestAScopeHasItsOwnWritablePaths(t *testing.T) {
	j := scopedJob(t, "sleep 600").start()
	script := writableOf("/work /root /tmp")
	check.Prints(t, j.exec("/opt/pip start sh -c", script), "/work\n/root\n/tmp\nok")
	check.Prints(t, j.exec("/opt/pytest start sh -c", "rm /work/new /root/new 2>/dev/null; "+`for dir in /work /root /tmp; do (echo >$dir/new) 2>/dev/null && echo $dir; done; true`), "/work\nok")
}

func TestAScopeHasItsOwnHosts(t *testing.T) {
	j := scopedJob(t, "sleep 600").start()
	fetch := func(tool, host string) string {
		return j.exec(tool+" start sh -c", "wget -qO- http://"+host+"/ 2>&1").Stdout
	}
	check.Contains(t, fetch("/opt/pip", "index.example.com"), "hello from index.example.com")
	check.Prints(t, j.exec("/opt/pip connect tcp "+rig.Server4+":7"), "ok")
	// The address that another scope was given for a name is of no use.
	standIn := check.OK(t, j.exec("/opt/pip start sh -c", "nslookup -type=a index.example.com | grep -o '198.18.[0-9.]*'"))

	fixture.Outside.Packets()
	fixture.Outside.Queries()
	check.Contains(t, fetch("/opt/pip", "api.example.com"), "bad address")
	check.Contains(t, fetch("/opt/pytest", "index.example.com"), "bad address")
	check.Prints(t, j.exec("/opt/pytest connect tcp "+rig.Server4+":7"), "EPERM")
	check.Prints(t, j.exec("/opt/pytest send "+rig.Server4+":7"), "EPERM")
	check.Prints(t, j.exec("/opt/pytest connect tcp "+standIn[:len(standIn)-len("\nok")]+":80"), "EPERM")
	check.Equal(t, "queries", fixture.Outside.Queries(), 0)
	check.Contains(t, j.denial(record.DNSDenial, "index.example.com in the scope test").Hint, "[profiles.default.tools.test]")
	j.denial(record.NetworkDenial, rig.Server4+":7")

	check.OK(t, rig.Run(rig.Hardened, "allow", "--revoke", j.id, "index.example.com"))
	check.Contains(t, fetch("/opt/pip", "index.example.com"), "bad address")
}

func TestValidators(t *testing.T) {
	j := scopedJob(t, "sleep 600")
	j.Process.Cwd = "/work"
	check.NoError(t, os.WriteFile(j.file("work/notes"), []byte("notes\n"), 0o644))
	for link, target := range map[string]string{"out": "/etc", "in": "notes", "deep": "/bin"} {
		check.NoError(t, os.Symlink(target, j.file("work/"+link)))
	}
	j.start()
	for _, args := range []string{"/work/notes", "notes", "-u -u in", "../work/notes /etc/group /etc/passwd"} {
		check.Contains(t, check.OK(t, j.exec("/opt/cat "+args)), "notes")
	}
	for args, want := range map[string]string{
		"/etc/passwd": "argument 1", "../etc/passwd": "argument 1", "out/passwd": "argument 1", "deep/../etc/passwd": "argument 1", "/workshop": "argument 1",
		"-v notes": "argument 1", "notes /etc/../root/x": "argument 2", "-n": "needs more arguments",
	} {
		check.Fails(t, j.exec("/opt/cat "+args), "the scope show", want)
	}
}

func TestAnAnnotationPutsTheWholeContainerInAScope(t *testing.T) {
	j := scopedJob(t, "/opt/pytest start sh -c").annotated("hardened.tool", "Test")
	j.Process.Args = append(j.Process.Args, "/opt/git sleep 0 2>/dev/null; /opt/pytest connect tcp "+rig.Server4+":7; "+writableOf("/work /root"))
	check.Prints(t, j.run(), "EPERM\n/work\nok")

	j = scopedJob(t, "/opt/pytest wait").annotated("hardened.tool", "test").start()
	check.Prints(t, j.exec("/opt/pytest sleep 0"), "ok")
	check.Fails(t, j.exec("/opt/pip sleep 0"), "it matches none")
	check.Fails(t, scopedJob(t, "/opt/cat /etc/passwd").annotated("hardened.tool", "show").run(), "does not accept its argument 1")
	check.Fails(t, scopedJob(t, "true").annotated("hardened.tool", "tests").run(), `the nearest is "test"`)
}

func TestAScopeOnlyNarrows(t *testing.T) {
	j := newJob(t, "programs = ['/bin/sh']\nfilesystem.mode = 'read_only'\ntools.wide = { programs = ['/bin/**'], writable = ['/root'] }", "sleep 600").start()
	check.Fails(t, j.exec("probe sleep 0"), "permission denied", "under [profiles.default]")
	check.Contains(t, j.sh("probe sleep 0; touch /root/new").Stdout, "probe: Permission denied", "Read-only file system")
	check.Fails(t, newJob(t, "tools.wide = { programs = ['/bin/sh'], allow = ['example.com'] }", "true").run(), "a scope only narrows")
}

func TestAWriteThatAScopeDeniesIsExplained(t *testing.T) {
	j := newJob(t, `tools.shell = { programs = ["/bin/sh"], writable = ["/tmp"] }`, "sleep 600").start()
	check.Contains(t, j.sh("echo >/tmp/fine; echo >/dev/null; echo >/root/notes").Stdout, "Permission denied")
	check.Contains(t, j.denial(record.WriteDenial, "/root/notes in the scope shell").Hint, `to permit it, set writable = ["/tmp", "/root"] under [profiles.default.tools.shell] in /`, "/config.toml")
	check.Equal(t, "denials", len(j.verdict(record.Running).Denials), 1)
}
