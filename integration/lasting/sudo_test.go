package lasting

import (
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"testing"
)

// On the host's kernel the real sudo runs by itself, and so is the control for the stand-in under gVisor.
func TestSudo(t *testing.T) {
	inBothIsolations(t, map[string]func(*testing.T, *client.Lasting){
		"commands": testSudoCommands,
		"others":   testSudoIsNotForOthers,
		"signals":  testSudoSignals,
		"terminal": testSudoInATerminal,
	})
}

func testSudoCommands(t *testing.T, sandbox *client.Lasting) {
	for script, want := range map[string]string{
		`id -un; sudo id -un; sudo -u nobody id -un; sudo sudo id -un`:        "user\nroot\nnobody\nroot",
		`echo x | sudo tee /etc/made >/dev/null; find /etc/made -printf %u%s`: "root2",
		`export V='a b'; sudo -E printenv V; sudo printenv V || echo dropped`: "a b\ndropped",
		`cd /usr; umask 077; sudo sh -c 'pwd; umask; exit 7'; echo $?`:        "/usr\n0077\n7",
		`sudo sh -c 'echo error >&2' 2>&1 >/dev/null`:                         "error",
		`sudo printf '[%s]' '' "$(printf '\377')" | od -An -tx1`:              " 5b 5d 5b ff 5d",
		`sudo sh -c 'kill $$'; echo $?`:                                       "143",
	} {
		check.Equal(t, script, sh(t, sandbox, script), want)
	}
}

func testSudoIsNotForOthers(t *testing.T, sandbox *client.Lasting) {
	const try = "cd /; sudo -n id -u 2>/dev/null || echo refused"
	check.Equal(t, "as user", sh(t, sandbox, try), "0")
	check.Equal(t, "as nobody", sh(t, sandbox.As("nobody"), try), "refused")
}

func testSudoSignals(t *testing.T, sandbox *client.Lasting) {
	const script = `trap "echo caught; exit 3" TERM; echo ready; while :; do sleep 0.1; done`
	process := startProcess(t, sandbox, client.Command{Args: []string{"sudo", "sh", "-c", script}})
	readUntil(t, process, "ready")
	check.NoError(t, sandbox.Signal(t.Context(), process.PID, 15))
	readUntil(t, process, "caught")
	check.Equal(t, "the exit", exitOf(t, process).Code, 3)

	daemon := sh(t, sandbox, `sudo sh -c 'sleep 600 >/dev/null 2>&1 & echo $!'`)
	process = startProcess(t, sandbox, client.Command{Args: []string{"sudo", "sh", "-c", "echo $$; exec sleep 600"}})
	command := readUntil(t, process, "\n")
	check.NoError(t, sandbox.Signal(t.Context(), process.PID, 9))
	check.Eventually(t, "gone", func() string { return sh(t, sandbox, isRunning(command[:len(command)-1])) })
	check.Equal(t, "the daemon", sh(t, sandbox, isRunning(daemon)), "runs")
}

func testSudoInATerminal(t *testing.T, sandbox *client.Lasting) {
	command := client.Command{Args: []string{"bash", "--norc"}, Terminal: &client.Size{Rows: 30, Columns: 100}}
	bash := startProcess(t, sandbox, command)
	press := func(keys, want string) {
		t.Helper()
		check.NoError(t, sandbox.Input(t.Context(), bash.PID, []byte(keys)))
		readUntil(t, bash, want)
	}
	press(`sudo sh -c 'stty size; while read word; do echo "$word is $USER"; done'`+"\n", "30 100")
	press("this\n", "this is root")
	press("\x1a", "Stopped")
	press("fg\n", "done'")
	press("that\n", "that is root")
	press("\x03", "$ ")
	press("echo status $?\n", "status 130")
	press("sudo sh -c 'kill -TSTP 0; echo back as $USER'\n", "Stopped") // as an editor does
	press("fg; echo status $?\n", "status 0")
	press("sudo -s\n", "# ")
	press("sh -c 'echo I am $(id -un); exec sleep 600'\n", "I am root")
	press("\x03", "# ")
	press("exit 4\n", "$ ")
	press("echo status $?\n", "status 4")
	// This shell works on the host's kernel. Under gVisor it must be refused, and not hang.
	press("ENV=/tmp/leave; echo exit >$ENV; sudo env ENV=$ENV dash; echo status $?\n", "status "+
		map[string]string{"workspace": "0", "agent-gvisor": "1"}[check.Must(sandbox.Describe(t.Context()))(t).Profile])
}

func TestTheStandInForSudoWaitsForItsSocket(t *testing.T) {
	sandbox := create(t, client.Spec{Profile: "agent-gvisor"})
	sh(t, sandbox, "sudo mv /dev/hardened-sudo /dev/late")
	early := startProcess(t, sandbox, shell("echo asking; sudo id -un"))
	printed := readUntil(t, early, "asking\n")
	sh(t, sandbox.As("root"), "sleep 0.5; mv /dev/late /dev/hardened-sudo")
	check.Equal(t, "the output", printed+readUntil(t, early, "\n"), "asking\nroot\n")
}

func TestTheFirstProcessReapsAndIgnoresSignals(t *testing.T) {
	inBothIsolations(t, map[string]func(*testing.T, *client.Lasting){"": func(t *testing.T, sandbox *client.Lasting) {
		root := sandbox.As("root")
		sh(t, root, "for signal in HUP INT QUIT TERM USR1 SEGV TSTP; do kill -$signal 1; done")
		orphan := sh(t, root, "sleep 0.1 & echo $!")
		check.Eventually(t, "reaped", func() string { return sh(t, root, "[ -e /proc/"+orphan+" ] || echo reaped") })
		check.Contains(t, sh(t, root, "cat /proc/1/status"), "Threads:\t1\n")
	}})
}
