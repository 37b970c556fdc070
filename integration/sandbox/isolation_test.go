package sandbox

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/sandbox"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCodeRunsUnprivilegedAndSeesNothingOfTheMachine(t *testing.T) {
	t.Setenv("SERVICE_SECRET", "s3cret")
	const secret = "/etc/sandbox-test-secret" // the private host's /etc is its own
	check.NoError(t, os.WriteFile(secret, []byte("s3cret"), 0o644))
	s := newService(t, "")
	one, other := s.under("white"), s.under("white")

	expectEqual(t, one.shell("id -u; grep -E '^(Cap(Prm|Bnd)|NoNewPrivs|Seccomp:)' /proc/self/status | cut -f2 | xargs"), "1000\n0000000000000000 0000000000000000 1 2")
	users := func(box session) string { return box.shell("awk '{print $2}' /proc/self/uid_map | xargs") }
	if users(one) == users(other) || strings.HasPrefix(users(one), "0 ") {
		t.Errorf("on the host they are %s and %s", users(one), users(other))
	}
	expectEqual(t, one.shell("ls -d /root /home /run /opt /sys /var/lib /etc/shadow /etc/hostname /usr/src "+secret+" 2>/dev/null; env | grep s3cret; hostname"), "sandbox")
	check.Contains(t, one.shell("touch /usr/bin/x"), "Read-only")
	expectEqual(t, one.shell("ls /proc/$$/fd; true"), "0\n1\n2") // a pipe would be among them for a moment
	one.shell("echo mine > /tmp/a > /var/tmp/b > /dev/shm/c")
	expectEqual(t, other.shell("ls /tmp/a /var/tmp/b /dev/shm/c 2>/dev/null"), "")
}

func TestTheFloorHolds(t *testing.T) {
	s := newService(t, "").under("white")
	expectEqual(t, s.probe("call keyctl"), "EPERM")
	fatal := s.exec("./probe", "call", "init_module")
	expect(t, fatal, sandbox.RuntimeError, record.PolicyViolation)
	expectEqual(t, fatal.Risk, record.HighRisk)
}

func TestASandboxUnderWorkspaceGainsNoPrivileges(t *testing.T) {
	s := newService(t, `sandbox.profiles = ["workspace"]`).under("workspace")
	expectEqual(t, s.shell("id -u; grep NoNewPrivs /proc/self/status | cut -f2"), "1000\n1")
	check.Contains(t, s.shell("cat /proc/1/environ"), "Permission denied") // though debuggers are permitted
	expect(t, s.exec("./probe", "call", "init_module"), sandbox.RuntimeError, record.PolicyViolation)
}

func TestTheLauncherIsOutOfReach(t *testing.T) {
	s := newService(t, "").under("white")
	const look = "readlink /proc/$0/exe /proc/$0/fd/0 | wc -l"
	expectEqual(t, s.shell(strings.ReplaceAll(look, "$0", "$$")), "2")
	expectEqual(t, s.shell(strings.ReplaceAll(look, "$0", "1")), "0")
	s.shell("for signal in TERM INT SEGV STOP KILL; do kill -$signal 1; done")
	expect(t, s.exec("true"), sandbox.Accepted, record.Exited)
}

func TestOurOwnFilesAreLeftOutOfTheToolchain(t *testing.T) {
	system := t.TempDir()
	usr := filepath.Join(system, "usr")
	check.NoError(t, rig.MakeRoot(usr, true))
	check.NoError(t, os.Symlink("usr/bin", filepath.Join(system, "bin")))
	for _, name := range []string{"hardened", "hardened-sandbox", "hardenedd"} {
		check.NoError(t, rig.CopyProgram(filepath.Join(filepath.Dir(rig.Hardened), name), filepath.Join(usr, "bin", name)))
	}
	check.NoError(t, rig.CopyProgram(rig.Probe, filepath.Join(usr, "bin/hardly-ours")))
	config := writeConfig(t, fmt.Sprintf("sandbox.toolchain = %q", system))
	result := rig.Run(filepath.Join(usr, "bin/hardened"), "--config", config, "sandbox", "run", "--", "sh", "-c", "echo /usr/bin/hard*")
	expectEqual(t, result.Stdout+result.Stderr, "/usr/bin/hardly-ours")
}

func TestFileCallsStayInside(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	check.NoError(t, os.WriteFile(outside, []byte("the host's"), 0o666))
	s := newService(t, "").under("white")
	check.NoError(t, s.PutFile(s.id, "/tmp/src/run.sh", strings.NewReader("#!/bin/sh\necho ran >> $0\nexit\n")))
	expectEqual(t, s.shell(fmt.Sprintf(`src/run.sh; ln -s src inner; ln -s %[1]s absolute; ln -s ../../../../..%[1]s relative; ln -s %[2]s folder; ln -s .. up
		mkfifo fifo; truncate -s 1T sparse; touch closed; chmod 0 closed`, outside, filepath.Dir(outside))), "")
	content, err := s.GetFile(s.id, "inner/../inner/run.sh")
	check.NoError(t, err)
	check.Contains(t, string(content), "exit\nran\n")

	for _, path := range []string{outside, "../.." + outside, "/tmp/../etc/passwd", "folder/outside", "up/etc/passwd"} {
		_, err := s.GetFile(s.id, path)
		expectError(t, err, sandbox.ErrForbidden, "/tmp")
		if s.PutFile(s.id, path, strings.NewReader("changed")) == nil {
			t.Errorf("%s was written", path)
		}
	}
	for _, link := range []string{"absolute", "relative"} {
		_, err := s.GetFile(s.id, link)
		expectError(t, err, sandbox.ErrForbidden, "link")
		check.NoError(t, s.PutFile(s.id, link, strings.NewReader("changed"))) // in the link's place
	}
	content, _ = os.ReadFile(outside)
	expectEqual(t, string(content), "the host's")

	for path, kind := range map[string]error{
		"fifo": sandbox.ErrInvalid, "src": sandbox.ErrInvalid, "": sandbox.ErrInvalid, "sparse": sandbox.ErrTooLarge, "closed": sandbox.ErrForbidden, "none": sandbox.ErrNotFound,
	} {
		_, err := s.GetFile(s.id, path)
		expectError(t, err, kind, "")
	}
}

func TestFilesAreBoundedByTheirSizeAndByScratch(t *testing.T) {
	s := newService(t, `profiles.white.limits.scratch = "8MiB"`).under("white")
	expectError(t, s.PutFile(s.id, "large", strings.NewReader(strings.Repeat("x", sandbox.MaxFileSize+1))), sandbox.ErrTooLarge, "16MiB")
	expectError(t, s.PutFile(s.id, "large", strings.NewReader(strings.Repeat("x", 9<<20))), sandbox.ErrTooLarge, "scratch")
	expectEqual(t, s.shell("ls"), "probe")
}
