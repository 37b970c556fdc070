package lasting

import (
	"bytes"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/internal/layout"
	"hardened/sandbox/client"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// inBothIsolations runs each test in one sandbox on the host's kernel, and in one under gVisor.
func inBothIsolations(t *testing.T, tests map[string]func(*testing.T, *client.Lasting)) {
	t.Helper()
	for _, profile := range []string{"workspace", "agent-gvisor"} {
		t.Run(profile, func(t *testing.T) {
			t.Parallel()
			sandbox := create(t, client.Spec{Profile: profile, Env: map[string]string{"A": "sandbox", "B": "sandbox"}})
			for name, test := range tests {
				t.Run(name, func(t *testing.T) { test(t, sandbox) })
			}
		})
	}
}

func startProcess(t *testing.T, sandbox *client.Lasting, command client.Command) *client.Attachment {
	t.Helper()
	attachment := check.Must(sandbox.Start(t.Context(), command))(t)
	t.Cleanup(func() { _ = attachment.Close() })
	return attachment
}

// readUntil returns the output up to the piece that completes a text.
func readUntil(t *testing.T, attachment *client.Attachment, text string) (printed string) {
	t.Helper()
	defer time.AfterFunc(20*time.Second, func() { _ = attachment.Close() }).Stop()
	for !strings.Contains(printed, text) {
		event, err := attachment.Next()
		if err != nil || event.Exit != nil {
			t.Fatalf("want %q, got %q and then %+v, %v", text, printed, event.Exit, err)
		}
		printed += string(event.Output.Data)
	}
	return printed
}

func exitOf(t *testing.T, attachment *client.Attachment) client.Exit {
	t.Helper()
	return check.Must(attachment.Wait(io.Discard, io.Discard))(t)
}

// isRunning is a script that says whether a process of the sandbox still runs.
func isRunning(pid string) string {
	return fmt.Sprintf(`grep -qs '^State:.[RSD]' /proc/%s/status && echo runs || echo gone`, pid)
}

// holderOf returns 0 for a sandbox that has none.
func holderOf(sandbox *client.Lasting) int {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		content, _ := os.ReadFile(file)
		args := strings.Split(string(content), "\x00")
		if len(args) > 2 && filepath.Base(args[0]) == layout.HolderProgram && args[2] == sandbox.ID {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			return pid
		}
	}
	return 0
}

func awaitNoHolder(t *testing.T, sandbox *client.Lasting) {
	t.Helper()
	check.Eventually(t, "holder 0", func() string { return fmt.Sprint("holder ", holderOf(sandbox)) })
}

func TestProcesses(t *testing.T) {
	inBothIsolations(t, map[string]func(*testing.T, *client.Lasting){
		"identity": testIdentity, "mistakes": testMistakenCommands, "stdin": testStdin, "group": testGroupSignal,
		"time limit": testTimeLimit, "terminal": testTerminal, "daemon": testDaemon, "slow reader": testSlowReader,
		"no reader": testNoReader, "machine": testMachine,
	})
}

func testIdentity(t *testing.T, sandbox *client.Lasting) {
	const script = `echo $$ $(id -u) $(id -g) $HOME $USER $LOGNAME $PWD $A $B $(umask); echo e >/dev/stderr; exit 3`
	command := shell(script)
	command.Env = map[string]string{"B": "command"}
	result := check.Must(sandbox.Run(t.Context(), command))(t)
	want := fmt.Sprintln(result.PID, "1000 1000 /home/user user user /home/user sandbox command 0022")
	check.Equal(t, "stdout", result.Stdout, want)
	check.Equal(t, "stderr", result.Stderr, "e\n")
	check.Equal(t, "exit", result.Exit, client.Exit{Code: 3})

	sh(t, sandbox.As("root"), `echo ann:x:1500:1600::/tmp:/bin/dash >>/etc/passwd
		echo crew:x:1700:bo,ann >>/etc/group; mkdir /tmp/in`)
	command = shell(`echo $(id -G) $USER $SHELL $PWD $(grep CapEff /proc/self/status)`)
	command.Dir = "~/in"
	result = check.Must(sandbox.As("1500").Run(t.Context(), command))(t)
	check.Equal(t, "ann", result.Stdout, "1600 1700 ann /bin/dash /tmp/in CapEff: 0000000000000000\n")
}

func testMistakenCommands(t *testing.T, sandbox *client.Lasting) {
	for want, command := range map[string]client.Command{
		`has no user "nemo"`:                      {Args: []string{"true"}, User: "nemo"},
		`folder "/home/user/absent"`:              {Args: []string{"true"}, Dir: "absent"},
		"not a directory":                         {Args: []string{"true"}, Dir: "/etc/passwd"},
		`"no-such" is not found`:                  {Args: []string{"no-such"}},
		`"/etc/passwd" cannot be run: permission`: {Args: []string{"/etc/passwd"}},
	} {
		_, err := sandbox.Run(t.Context(), command)
		checkRefusal(t, err, http.StatusBadRequest, want)
	}
	checkRefusal(t, sandbox.Signal(t.Context(), 1, 9), http.StatusNotFound, "no process 1")
	sleeper := startProcess(t, sandbox, shell("sleep 100"))
	pid := sleeper.PID
	checkRefusal(t, sandbox.Input(t.Context(), pid, []byte("x")), http.StatusBadRequest, "without stdin")
	size := client.Size{Rows: 1, Columns: 1}
	checkRefusal(t, sandbox.Resize(t.Context(), pid, size), http.StatusBadRequest, "no terminal")
	checkRefusal(t, sandbox.Signal(t.Context(), pid, 65), http.StatusBadRequest, "signal")
	check.NoError(t, sandbox.Signal(t.Context(), pid, 9))
	check.Equal(t, "exit", exitOf(t, sleeper), client.Exit{Code: 137, Signal: 9})
	checkRefusal(t, sandbox.Signal(t.Context(), pid, 9), http.StatusNotFound, "has ended")
}

func testStdin(t *testing.T, sandbox *client.Lasting) {
	check.Equal(t, "with none", sh(t, sandbox, "wc -c"), "0")
	command := shell("wc -c </dev/stdin >/dev/stdout")
	command.HasStdin = true
	counter := startProcess(t, sandbox, command)
	for range 3 {
		check.NoError(t, sandbox.Input(t.Context(), counter.PID, make([]byte, 500_000)))
	}
	check.NoError(t, sandbox.CloseInput(t.Context(), counter.PID))
	readUntil(t, counter, "1500000")
}

func testGroupSignal(t *testing.T, sandbox *client.Lasting) {
	const script = `sleep 100 & member=$!; setsid sh -c "echo $member \$\$; sleep 100" & wait`
	leader := startProcess(t, sandbox, shell(script))
	pids := strings.Fields(readUntil(t, leader, "\n"))
	check.NoError(t, sandbox.Signal(t.Context(), leader.PID, int(syscall.SIGTERM)))
	check.Equal(t, "exit", exitOf(t, leader), client.Exit{Code: 143, Signal: 15})
	check.Eventually(t, "gone", func() string { return sh(t, sandbox, isRunning(pids[0])) })
	check.Equal(t, "the one that left the group", sh(t, sandbox, isRunning(pids[1])), "runs")
}

func testTimeLimit(t *testing.T, sandbox *client.Lasting) {
	command := shell(`trap '' TERM; sleep 100 & echo $!; wait`)
	command.TimeoutMS = 3000
	result := check.Must(sandbox.Run(t.Context(), command))(t)
	check.Equal(t, "exit", result.Exit, client.Exit{Code: 137, Signal: 9, IsTimedOut: true})
	check.Eventually(t, "gone", func() string { return sh(t, sandbox, isRunning(strings.TrimSpace(result.Stdout))) })
}

func testTerminal(t *testing.T, sandbox *client.Lasting) {
	command := client.Command{Args: []string{"bash", "--norc"}, Terminal: &client.Size{Rows: 30, Columns: 100}}
	bash := startProcess(t, sandbox, command)
	pid := bash.PID
	press := func(keys, want string) {
		t.Helper()
		check.NoError(t, sandbox.Input(t.Context(), pid, []byte(keys)))
		readUntil(t, bash, want)
	}
	press("echo $TERM $(stty size) $$ >/dev/stdout\n", fmt.Sprint("xterm-256color 30 100 ", pid))
	const waiter = `sh -c 'trap "stty size" WINCH; echo wai""ting; while :; do sleep 0.1; done'`
	press(waiter+"\n", "waiting")
	check.NoError(t, sandbox.Resize(t.Context(), pid, client.Size{Rows: 40, Columns: 120}))
	readUntil(t, bash, "40 120")
	press("\x03", "$ ")
	press("echo status $?; exit 7\n", "status 130")
	check.Equal(t, "exit", exitOf(t, bash), client.Exit{Code: 7})
}

// The daemon keeps the command's output open, and writes more to it than a pipe or a terminal holds.
func testDaemon(t *testing.T, sandbox *client.Lasting) {
	for i, terminal := range []*client.Size{nil, {Rows: 24, Columns: 80}} {
		const daemon = `until [ -e go%d ]; do sleep 0.05; done; seq 100000 && echo lives >daemon%[1]d`
		command := shell(`trap '' HUP; (` + fmt.Sprintf(daemon, i) + `) & seq 20000`)
		command.Terminal = terminal
		result := check.Must(sandbox.Run(t.Context(), command))(t)
		check.Equal(t, "lines", len(strings.Fields(result.Stdout)), 20000)
		sh(t, sandbox, fmt.Sprint("touch go", i))
		check.Eventually(t, "lives", func() string { return sh(t, sandbox, fmt.Sprintf("cat daemon%d || :", i)) })
	}
	result := check.Must(sandbox.Run(t.Context(), shell(`timeout 30 yes >&2 & echo $!`)))(t)
	check.Equal(t, "a daemon that never pauses", sh(t, sandbox, isRunning(strings.TrimSpace(result.Stdout))), "runs")
	sh(t, sandbox, "kill "+result.Stdout)
}

func numbersUpTo(last int) []byte {
	var text []byte
	for i := 1; i <= last; i++ {
		text = append(strconv.AppendInt(text, int64(i), 10), '\n')
	}
	return text
}

func testSlowReader(t *testing.T, sandbox *client.Lasting) {
	writer := startProcess(t, sandbox, shell("seq 3000000; touch written"))
	time.Sleep(300 * time.Millisecond)
	check.Equal(t, "before it is read", sh(t, sandbox, "test -e written || echo waits"), "waits")
	var got bytes.Buffer
	check.Must(writer.Wait(&got, io.Discard))(t)
	check.Equal(t, "all has come, in order", bytes.Equal(got.Bytes(), numbersUpTo(3000000)), true)
}

func testNoReader(t *testing.T, sandbox *client.Lasting) {
	pid := check.Must(sandbox.Background(t.Context(), shell("seq 1000000; exit 4")))(t).PID
	check.Eventually(t, "ended", func() string {
		for _, process := range check.Must(sandbox.Processes(t.Context()))(t) {
			if process.PID == pid && process.Exit != nil {
				return "ended"
			}
		}
		return "runs"
	})
	want := numbersUpTo(1000000)
	for offset, least := range map[int]int{0: 1_000_000, len(want) - 5: 5, client.FromNow: 0} {
		var got bytes.Buffer
		exit := check.Must(check.Must(sandbox.Attach(t.Context(), pid, int64(offset)))(t).Wait(&got, io.Discard))(t)
		if exit.Code != 4 || !bytes.HasSuffix(want, got.Bytes()) || got.Len() < least || got.Len() > least*11/10 {
			t.Errorf("from %d: %d bytes and %+v, want the last %d", offset, got.Len(), exit, least)
		}
	}
}

func testMachine(t *testing.T, sandbox *client.Lasting) {
	const python = `import os, socket; os.openpty(); socket.socket().bind(("sandbox", 80)); print(socket.gethostname())`
	check.Equal(t, "name", sh(t, sandbox, `touch /dev/shm/a && test -d /sys/devices && python3 -c '`+python+`'`),
		"sandbox")
	login := client.Command{Args: []string{"bash", "-lc", "sudo id -u"}}
	result := check.Must(sandbox.Run(t.Context(), login))(t)
	check.Equal(t, "sudo in a login shell", result.Stdout+result.Stderr, "0\n")

	const change = `for change in 'chmod 777' 'truncate -s0' 'chown user' rm; do
		$change %s 2>/dev/null && echo $change; done; :`
	root := sandbox.As("root")
	check.Equal(t, "changes to the node's program", sh(t, root, fmt.Sprintf(change, layout.InsidePath)), "")
	sh(t, root, "cp "+layout.InsidePath+" /copy")
	check.Contains(t, sh(t, root, fmt.Sprintf(change, "/copy")), "chmod", "truncate", "chown", "rm")
}

func TestAPauseHoldsTimeLimitsAndStarts(t *testing.T) {
	t.Parallel()
	sandbox := create(t, client.Spec{})
	command := shell("read line; echo $line")
	command.HasStdin = true
	command.TimeoutMS = 5000
	limited := startProcess(t, sandbox, command)
	var starts sync.WaitGroup
	for range 8 { // some are on their way in when the pause comes
		starts.Go(func() {
			if _, err := sandbox.Run(t.Context(), shell("true")); err != nil {
				checkRefusal(t, err, http.StatusConflict, "paused")
			}
		})
	}
	time.Sleep(15 * time.Millisecond)
	check.Must(sandbox.Pause(t.Context()))(t)
	time.Sleep(5500 * time.Millisecond)
	check.Must(sandbox.Resume(t.Context()))(t)
	check.NoError(t, sandbox.Input(t.Context(), limited.PID, []byte("in time\n")))
	readUntil(t, limited, "in time")
	starts.Wait()
}

func TestAHolderComesAndGoes(t *testing.T) {
	t.Parallel()
	sandbox := create(t, client.Spec{})
	awaitNoHolder(t, sandbox)

	var starts sync.WaitGroup
	for range 8 {
		starts.Go(func() {
			_, err := sandbox.Background(t.Context(), shell("sleep 100"))
			check.NoError(t, err)
		})
	}
	starts.Wait()
	processes := check.Must(sandbox.Processes(t.Context()))(t)
	check.Equal(t, "processes of the one new holder", len(processes), 8)
	holder := holderOf(sandbox)
	if holder == 0 {
		t.Fatal("the sandbox has no holder")
	}
	cgroups := check.Must(os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", holder)))(t)
	check.Contains(t, string(cgroups), "0::/hardened-holders")

	check.NoError(t, syscall.Kill(holder, syscall.SIGKILL))
	check.Eventually(t, syscall.ESRCH.Error(), func() string { return fmt.Sprint(syscall.Kill(holder, 0)) })
	check.Equal(t, "a process of the killed holder", sh(t, sandbox, isRunning(fmt.Sprint(processes[0].PID))), "runs")

	attached := startProcess(t, sandbox, shell("sleep 100"))
	check.NoError(t, sandbox.Kill(t.Context()))
	check.Equal(t, "exit", exitOf(t, attached), client.Exit{Code: 137, Signal: 9})
	awaitNoHolder(t, sandbox)
}

func TestABrokenPasswdLeavesRootToMendIt(t *testing.T) {
	t.Parallel()
	sandbox := create(t, client.Spec{})
	root := sandbox.As("root")
	sh(t, root, "cp /etc/passwd /good")
	for script, want := range map[string]string{
		"mkfifo /etc/passwd":              "not a regular file",
		"ln -s /proc/version /etc/passwd": "not a regular file",
		"truncate -s 1048577 /etc/passwd": "larger than",
		"ln -s ../../absent /etc/passwd":  "has no user",
	} {
		sh(t, root, "rm /etc/passwd; "+script)
		_, err := sandbox.Run(t.Context(), shell("true"))
		checkRefusal(t, err, http.StatusBadRequest, want)
	}
	sh(t, root, "rm /etc/passwd; ln -s ../../good /etc/passwd")
	check.Equal(t, "user", sh(t, sandbox, "id -un"), "user")
}

// It is not parallel, since the holders share that cgroup.
func TestTheLastHolderRemovesTheCgroup(t *testing.T) {
	hasCgroup := func() string {
		unified, _ := filepath.Glob("/sys/fs/cgroup/hardened-holders")
		hybrid, _ := filepath.Glob("/sys/fs/cgroup/*/hardened-holders")
		return fmt.Sprint(len(unified)+len(hybrid) > 0)
	}
	sandbox := create(t, client.Spec{})
	sh(t, sandbox, "true")
	check.Equal(t, "while it runs", hasCgroup(), "true")
	check.NoError(t, sandbox.Kill(t.Context()))
	check.Eventually(t, "false", hasCgroup)
}
