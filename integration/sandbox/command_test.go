package sandbox

import (
	"bufio"
	"encoding/json"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/sandbox"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/containerd/console"
)

func command(args ...string) *exec.Cmd {
	return exec.Command(rig.Hardened, append([]string{"sandbox", "run"}, args...)...)
}

func save(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestTheCommandRunsAFileOrACommand(t *testing.T) {
	double := save(t, "my double.c", inC(`int main(int count, char **args) { int n; if (scanf("%d", &n) == 1) printf("%d\n", 2 * n); return count - 1; }`).Source)
	for _, c := range []struct {
		args           []string
		stdout, stderr string
		code           int
	}{
		{args: []string{double}, stdout: "42"},
		{args: []string{double, "--memory", "64m", "--", "a", "b"}, stdout: "42", stderr: "exited with code 2", code: 2},
		{args: []string{"--expected", save(t, "answer", "43\r\n"), double}, stdout: "42", stderr: "wrong_answer", code: 1},
		{args: []string{save(t, "bad.c", "int main() { return }")}, stderr: "bad.c:1:", code: 1},
		{args: []string{"--", "cat"}, stdout: "21"},
		{args: []string{"--wall-time", "100ms", "--", "sleep", "200"}, stderr: "(timeout)", code: 137},
		{args: []string{"--profile", "default", "--", "true"}, stderr: "under [sandbox]", code: 125},
		{args: []string{"ls"}, stderr: "put -- before it", code: 125},
		{args: []string{"--memory", "lots", double}, stderr: "not a size", code: 125},
		{stderr: "give a file", code: 125},
	} {
		cmd := command(c.args...)
		cmd.Stdin = strings.NewReader("21")
		if got := rig.RunCmd(cmd); got.Code != c.code || got.Stdout != c.stdout || !strings.Contains(got.Stderr, c.stderr) || c.stderr == "" && got.Stderr != "" {
			t.Errorf("want %+v, got %s", c, got)
		}
	}
	check.Contains(t, rig.RunCmd(command("--help")).Stdout, "--wall-time")

	var result sandbox.Result
	check.NoError(t, json.Unmarshal([]byte(rig.RunCmd(command("--json", "--", "echo", "hi")).Stdout), &result))
	expectEqual(t, fmt.Sprint(result.Stdout, why(t, result.AuditID).Profile), "hi\njudge")
	check.NoError(t, rig.Await(nothingIsLeft))
}

func TestATerminalGetsTextAndAFileGetsBytes(t *testing.T) {
	const escape = "\x1b[31mé"
	expectEqual(t, rig.RunCmd(command("--", "echo", escape)).Stdout, escape)

	master, path, err := console.NewPty()
	check.NoError(t, err)
	defer master.Close()
	terminal, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOCTTY, 0)
	check.NoError(t, err)
	defer terminal.Close()
	cmd := command("--", "echo", escape)
	cmd.Stdout = terminal
	check.NoError(t, cmd.Run())
	shown, err := bufio.NewReader(master).ReadString('\n')
	check.NoError(t, err)
	expectEqual(t, strings.TrimSpace(shown), `\x1b[31mé`)
}

// startPrinting returns once the program runs.
func startPrinting(t *testing.T) (*exec.Cmd, io.Closer) {
	t.Helper()
	cmd := command("--profile", "white", "--", "sh", "-c", "for i in $(seq 2000); do echo; sleep 0.1; done")
	stdout, err := cmd.StdoutPipe()
	check.NoError(t, err)
	check.NoError(t, cmd.Start())
	_, err = stdout.Read(make([]byte, 1))
	check.NoError(t, err)
	return cmd, stdout
}

func TestAnInterruptedCommandCleansUp(t *testing.T) {
	interrupted, _ := startPrinting(t)
	check.NoError(t, interrupted.Process.Signal(os.Interrupt))
	unread, stdout := startPrinting(t)
	check.NoError(t, stdout.Close())
	_, _ = interrupted.Wait(), unread.Wait()
	expectEqual(t, unread.ProcessState.ExitCode(), 141)
	check.NoError(t, nothingIsLeft())
}

func TestAKilledServiceTakesItsSandboxesAlongAndTheNextSweeps(t *testing.T) {
	alive := newService(t, "").under("white")
	before := len(sandboxProcesses())
	cmd, _ := startPrinting(t)
	check.NoError(t, cmd.Process.Kill())
	_ = cmd.Wait()
	check.NoError(t, rig.Await(func() error {
		if left := sandboxProcesses(); len(left) != before {
			return fmt.Errorf("these run: %q", left)
		}
		return nil
	}))
	check.OK(t, rig.RunCmd(command("--", "true")))
	expect(t, alive.exec("true"), sandbox.Accepted, record.Exited)
}

func TestAnImageComesFromAnArchiveOrFromContainerd(t *testing.T) {
	root := t.TempDir()
	check.NoError(t, rig.MakeRoot(root, true))
	check.NoError(t, os.WriteFile(filepath.Join(root, "etc/origin"), []byte("the image"), 0o644))
	docker, err := rig.SaveImage(root, "localhost/unused:1")
	check.NoError(t, err)
	daemon, err := rig.StartBareContainerd(root)
	check.NoError(t, err)
	defer daemon.Stop()
	oci := filepath.Join(t.TempDir(), "oci.tar")
	check.OK(t, rig.Run("ctr", "images", "export", oci, rig.CRIImage))
	check.OK(t, rig.Run("ctr", "images", "tag", rig.CRIImage, "docker.io/library/short:latest"))
	check.OK(t, rig.Run("gzip", "-1k", docker))

	for _, image := range []string{docker, docker, docker + ".gz", oci, rig.CRIImage, "short"} {
		got := rig.RunCmd(command("--image", image, "--profile", "white", "--", "sh", "-c", "echo $(cat /etc/origin) $PATH $(id -u); touch /etc/x"))
		expectEqual(t, got.Stdout, "the image /bin 1000")
		check.Contains(t, got.Stderr, "Read-only")
	}
	for image, says := range map[string]string{"absent": "containerd has none", "./absent.tar": "no such file", root: "not a file", rig.Probe: "neither an OCI nor a Docker archive"} {
		check.Contains(t, rig.RunCmd(command("--image", image, "--", "true")).Stderr, says)
	}
	check.Contains(t, rig.RunCmd(command("--image", docker, save(t, "x.c", "int main() {}"))).Stderr, "needs the program gcc")
	check.NoError(t, rig.Await(nothingIsLeft))
}
