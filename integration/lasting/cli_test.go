package lasting

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/sandbox/client"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/containerd/console"
	"golang.org/x/sys/unix"
)

// alicesCommand is `hardened sandbox`, with her token in the variables.
func alicesCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(rig.Hardened, append([]string{"sandbox"}, args...)...)
	cmd.Env = append(os.Environ(),
		"HARDENED_SANDBOX_ADDRESS="+service.URL, "HARDENED_SANDBOX_TOKEN="+service.Tokens[alice])
	return cmd
}

func alices(args ...string) rig.Result { return rig.RunCmd(alicesCommand(args...)) }

func alicesLine(t *testing.T, args ...string) string {
	t.Helper()
	return check.OK(t, alices(args...))
}

func createByCommand(t *testing.T, args ...string) string {
	t.Helper()
	id := alicesLine(t, append([]string{"create"}, args...)...)
	c := clientOf(t, alice)
	t.Cleanup(func() { _ = c.Lasting(id).Kill(context.Background()) })
	return id
}

func TestCommandsTakeASandboxThroughItsLife(t *testing.T) {
	id := createByCommand(t, "--memory", "256MiB", "-e", "A=b, c", "--metadata", "job=7", "--timeout", "10m")[:8]
	check.Contains(t, alicesLine(t, "list", "--json"), `"job": "7"`, `"memory_bytes": 268435456`)
	check.Prints(t, alices("exec", "-e", "D=e", "-w", "/tmp", id, "sh", "-c", "echo $A $D $PWD | tee ~/f"),
		"b, c e /tmp")
	check.Prints(t, alices("exec", "-u", "root", id, "--", "id", "-u"), "0")
	check.OK(t, alices("pause", id))
	check.Fails(t, alices("exec", id, "true"), "paused")
	check.OK(t, alices("resume", id))
	check.OK(t, alices("expire", id, "3h"))
	check.Contains(t, alicesLine(t, "list"), id, "expires in 3 hours")
	check.Contains(t, alicesLine(t, "port", id, "80"), "http://80-"+id, "hardened_token=")
	check.Contains(t, alicesLine(t, "templates"), "base")
	check.Fails(t, alices("exec", id, "sh", "-c", deniedLookup))
	check.Eventually(t, "unlisted.test", func() string { return alicesLine(t, "report", id) })

	pid := alicesLine(t, "exec", "-d", id, "sh", "-c", "echo begun; sleep 99")
	check.Contains(t, alicesLine(t, "ps", id), pid, "running", "sleep 99")
	check.OK(t, alices("signal", id, pid, "term"))
	check.Equal(t, "the exit code", alices("attach", id, pid).Code, 143)

	snapshot := alicesLine(t, "snapshot", id, "by-command")[:14]
	check.Contains(t, alicesLine(t, "snapshots"), "by-command")
	check.Prints(t, alices("exec", createByCommand(t, snapshot), "cat", "f"), "b, c e /tmp")
	check.OK(t, alices("rm", "--snapshot", snapshot))
	check.Fails(t, alices("rm", "none", id), `no sandbox "none"`)
	check.Contains(t, alicesLine(t, "list"), "was killed by the caller alice")
	check.Equal(t, "it is among the ids", strings.Contains(alicesLine(t, "list", "-q"), id), false)
}

func TestCommandsSayWhatIsWrong(t *testing.T) {
	id := create(t, client.Spec{}).ID
	absent := "unix:" + filepath.Join(t.TempDir(), "absent.sock")
	for words, why := range map[string]string{
		"list --address " + absent:        "start one with: sudo hardened sandbox serve",
		"mcp --address " + absent:         "start one with",
		"list --address localhost":        "neither unix:PATH nor",
		"list --token-file /dev/null":     "--token-file or HARDENED_SANDBOX_TOKEN",
		"list --ca-file /dev/null":        "no certificate",
		"list more":                       "takes its flags, and then nothing",
		"exec " + id:                      "ID COMMAND",
		"exec " + id + " -i cat":          "flags before the id",
		"exec -it " + id + " sh":          "not a terminal",
		"exec --timeout x " + id + " sh":  "--timeout",
		"exec " + id + " absent":          "not found",
		"rm " + id + " --snapshot":        "there is no snapshot",
		"attach " + id + " one":           "not a pid",
		"signal " + id + " 5 WAVE":        "not a signal",
		"port " + id + " 65536":           "not a port",
		"cp a b":                          "ID:PATH",
		"create absent":                   "absent",
		"create --key host=a,env=NOT_SET": "the secret must be in a file",
	} {
		result := alices(strings.Fields(words)...)
		check.Fails(t, result, why)
		check.Equal(t, "the stdout of "+words, result.Stdout, "")
	}
	result := alices("create", "--key", "host=a,value=s3cret")
	check.Fails(t, result, "the secret is none of them")
	check.Equal(t, "the secret is repeated", strings.Contains(result.Stderr, "s3cret"), false)
	check.Equal(t, "the code of a command that was not run", alices("exec", id, "absent").Code, 125)
}

func TestAKeyComesFromAVariableAndIsNotSeen(t *testing.T) {
	t.Setenv("MODEL_KEY", "the-secret-of-this-test")
	dropIn(t, "[[exceptions.workspace.sandbox]]\nnetwork.allow = [\"model.test\"]\n")
	id := createByCommand(t, "--key", "env=MODEL_KEY,host=model.test")
	if seen := alicesLine(t, "exec", id, "printenv", "MODEL_KEY"); seen == "" || strings.Contains(seen, "secret-of") {
		t.Errorf("the sandbox sees %q", seen)
	}
}

func TestCommandsTrustAPrivateCAThatTheyAreGiven(t *testing.T) {
	id := create(t, client.Spec{}).ID
	proxy := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(check.Must(url.Parse(service.URL))(t)))
	defer proxy.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})
	check.NoError(t, os.WriteFile(ca, certificate, 0o600))
	check.Prints(t, alices("exec", "--address", proxy.URL, "--ca-file", ca, id, "echo", "secure"), "secure")
	check.Fails(t, alices("list", "--address", proxy.URL), "give --ca-file")
}

func TestOnlyTheSocketNeedsRoot(t *testing.T) {
	id := create(t, client.Spec{}).ID
	check.Prints(t, rig.Run(rig.Hardened, "sandbox", "exec", id[:10], "echo", "root"), "root")
	asNobody := func(args ...string) rig.Result {
		cmd := alicesCommand(args...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		return rig.RunCmd(cmd)
	}
	check.Prints(t, asNobody("exec", id, "echo", "nobody"), "nobody")
	check.Fails(t, asNobody("list", "--address", client.DefaultAddress), "only root may use")
}

func TestExecWithoutATerminalIsAnExactPipe(t *testing.T) {
	id := create(t, client.Spec{}).ID
	input := check.Must(io.ReadAll(io.LimitReader(rand.Reader, 5<<20)))(t)
	cmd := alicesCommand("exec", "-i", id, "sh", "-c", `cat; printf '\033e' >&2; exit 7`)
	cmd.Stdin = bytes.NewReader(input)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	check.Equal(t, "the exit code", rig.RunCmd(cmd).Code, 7)
	check.Equal(t, "stdout is the input", bytes.Equal(stdout.Bytes(), input), true)
	check.Equal(t, "stderr", stderr.String(), "\033e")

	cmd = alicesCommand("exec", "-i", id, "echo", "unread")
	cmd.Stdin = bytes.NewReader(input)
	check.Prints(t, rig.RunCmd(cmd), "unread")
	check.Fails(t, alices("exec", "--timeout", "100ms", id, "sleep", "99"), "time limit")

	cmd = alicesCommand("exec", id, "yes")
	output := check.Must(cmd.StdoutPipe())(t)
	check.NoError(t, cmd.Start())
	check.Must(output.Read(make([]byte, 1)))(t)
	check.NoError(t, output.Close())
	_ = cmd.Wait()
	check.Equal(t, "the exit code without a reader", cmd.ProcessState.ExitCode(), 141)
	check.Eventually(t, "exited with 141", func() string { return alicesLine(t, "ps", id) })
}

// seat is a real terminal, at which a command of Alice's runs.
type seat struct {
	t      *testing.T
	master console.Console
	slave  *os.File
	cmd    *exec.Cmd
	before unix.Termios

	mu    sync.Mutex
	shown []byte
}

func sitAt(t *testing.T, args ...string) *seat {
	t.Helper()
	master, path, err := console.NewPty()
	check.NoError(t, err)
	check.NoError(t, master.Resize(console.WinSize{Height: 31, Width: 97}))
	s := &seat{t: t, master: master, cmd: alicesCommand(args...)}
	s.slave = check.Must(os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0))(t)
	s.before = s.settings()
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = s.slave, s.slave, s.slave
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	check.NoError(t, s.cmd.Start())
	go func() { _, _ = io.Copy(s, master) }()
	t.Cleanup(func() { _, _, _ = s.cmd.Process.Kill(), s.slave.Close(), master.Close() })
	return s
}

func (s *seat) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = append(s.shown, data...)
	return len(data), nil
}

func (s *seat) screen() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.shown)
}

func (s *seat) settings() unix.Termios {
	return *check.Must(unix.IoctlGetTermios(int(s.slave.Fd()), unix.TCGETS))(s.t)
}

// enter types, and waits for the screen to show something.
func (s *seat) enter(keys, shown string) {
	s.t.Helper()
	check.Must(io.WriteString(s.master, keys))(s.t)
	check.Eventually(s.t, shown, s.screen)
}

func (s *seat) checkExit(code int) {
	s.t.Helper()
	_ = s.cmd.Wait()
	check.Equal(s.t, "the exit code", s.cmd.ProcessState.ExitCode(), code)
	check.Equal(s.t, "the terminal's settings", s.settings(), s.before)
}

func sitAtShell(t *testing.T, id string) *seat {
	t.Helper()
	s := sitAt(t, "exec", "-it", "-e", "PS1=ready>", id, "sh")
	s.enter("", "ready>")
	check.Equal(t, "the terminal echoes by itself", s.settings().Lflag&unix.ECHO, 0)
	return s
}

func TestExecGivesATerminalThatResizesAndCanBeLeft(t *testing.T) {
	box := create(t, client.Spec{})
	s := sitAtShell(t, box.ID)
	s.enter("stty size; printf '\\033[1m'\r", "31 97\r\n\033[1m")
	check.NoError(t, s.master.Resize(console.WinSize{Height: 40, Width: 120}))
	s.enter(`until [ "$(stty size)" = "40 120" ]; do sleep .05; done; echo re$?sized`+"\r", "re0sized")
	s.enter("sh -c 'echo a$?sleep; exec sleep 99'\r", "a0sleep")
	s.enter("\x03", "^C")
	s.enter("kept=$?; echo set$kept\r", "set130")
	s.enter("\x10\x11", "hardened sandbox attach "+box.ID[:12])
	s.checkExit(0)

	again := sitAt(t, "attach", box.ID[:12], fmt.Sprint(check.Must(box.Processes(t.Context()))(t)[0].PID))
	again.enter("", "set130")
	again.enter("stty size; exit $((kept + 1))\r", "exit $((kept + 1))\r\n31 97")
	again.checkExit(131)
}

func TestTheTerminalIsRestoredHoweverExecEnds(t *testing.T) {
	box := create(t, client.Spec{})
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		s := sitAtShell(t, box.ID)
		check.NoError(t, s.cmd.Process.Signal(signal))
		s.checkExit(128 + int(signal))
	}
	s := sitAtShell(t, box.ID)
	check.NoError(t, box.Kill(t.Context()))
	_ = s.cmd.Wait()
	check.Eventually(t, "the sandbox has ended (was killed by the caller alice)", s.screen)
	check.Equal(t, "the terminal's settings", s.settings(), s.before)
}

func TestExecWithoutTPassesSignalsAndEscapesControlsForATerminal(t *testing.T) {
	const script = `trap 'exit 9' INT; printf 'a\033[2Jb\n'; while :; do sleep 1; done`
	s := sitAt(t, "exec", create(t, client.Spec{}).ID, "sh", "-c", script)
	s.enter("", `a\x1b[2Jb`)
	s.enter("\x03", "")
	s.checkExit(9)
}

func TestCopyKeepsModesAndLinksBothWays(t *testing.T) {
	box := create(t, client.Spec{})
	t.Chdir(t.TempDir())
	const (
		build = `mkdir -p tree/empty tree/fixed; cd tree; echo a >'a b'; echo x >fixed/x; ln -s 'a b' near
			ln -s /etc far; chmod 751 'a b'; chmod 555 fixed; chmod 700 empty`
		describe = `find . -printf '%p %y %m %l\n' | LC_ALL=C sort; cat near fixed/x`
	)
	check.OK(t, rig.Run("sh", "-c", build))
	want := check.OK(t, rig.Run("sh", "-c", "cd tree;"+describe))
	check.OK(t, alices("cp", "tree", box.ID[:9]+":"))
	check.Equal(t, "the tree in the sandbox", sh(t, box, "cd tree;"+describe), want)
	check.OK(t, alices("cp", "-u", "root", "tree/.", box.ID+":/opt/new"))
	check.Prints(t, alices("exec", "-u", "root", "-w", "/opt/new", box.ID, "sh", "-c", describe), want)

	sh(t, box, "mkfifo tree/pipe; chmod 6751 'tree/a b'")
	for _, source := range []string{":tree", ":tree/."} { // the second is onto the first
		result := alices("cp", box.ID+source, "back")
		check.Contains(t, check.OK(t, result)+result.Stderr, "left out /home/user/tree/pipe")
		check.Prints(t, rig.Run("sh", "-c", "cd back;"+describe), want)
	}
	check.OK(t, alices("cp", box.ID+":tree/fixed/x", "."))
	check.OK(t, alices("cp", "x", box.ID+":renamed"))
	check.Equal(t, "the file", sh(t, box, "cat renamed"), "x")
	check.Fails(t, alices("cp", box.ID+":absent", "."), "absent")
	check.Fails(t, alices("cp", box.ID+":renamed", "absent/"), "absent")
	check.Fails(t, alices("cp", "tree/empty", box.ID+":renamed"), "renamed")
}

func TestBashCompletesTheCommandsOfLastingSandboxes(t *testing.T) {
	const script = `. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _hardened; echo "${COMPREPLY[@]}"`
	completions := filepath.Join(rig.Repository, "deploy/completions/hardened.bash")
	t.Setenv("PATH", filepath.Dir(rig.Hardened)+":"+os.Getenv("PATH"))
	before := check.OK(t, rig.Run(rig.Hardened, "sandbox", "list", "-q"))
	for line, want := range map[string]string{"cr": "create", "create --me": "--memory", "exec --t": "--tty"} {
		args := append([]string{"-c", script, completions, "hardened", "sandbox"}, strings.Fields(line)...)
		check.Contains(t, check.OK(t, rig.Run("bash", args...)), want)
	}
	check.Prints(t, rig.Run(rig.Hardened, "sandbox", "list", "-q"), before)
}
