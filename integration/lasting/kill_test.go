package lasting

import (
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"strings"
	"testing"
)

func TestAKillEndsTheSession(t *testing.T) {
	inBothIsolations(t, map[string]func(*testing.T, *client.Lasting){
		"groups": testKillOfOtherGroups, "time limit": testTimeLimitOfOtherGroups, "terminal": testKillOfJobs,
	})
}

func awaitGone(t *testing.T, sandbox *client.Lasting, pid string) {
	t.Helper()
	check.Eventually(t, "gone", func() string { return sh(t, sandbox, isRunning(strings.TrimSpace(pid))) })
}

// sleeper prints its id.
const sleeper = `sh -c 'echo $$; exec sleep 91'`

func testKillOfOtherGroups(t *testing.T, sandbox *client.Lasting) {
	left := sh(t, sandbox, `timeout 99 sleep 91 >/dev/null 2>&1 & echo $!`)
	for _, prefix := range []string{"", "sudo "} {
		script := prefix + "setsid " + sleeper + " & read next; " + prefix + "timeout 99 " + sleeper + "; :"
		leader := startProcess(t, sandbox, client.Command{Args: shell(script).Args, HasStdin: true})
		daemon := strings.TrimSpace(readUntil(t, leader, "\n"))
		check.NoError(t, sandbox.CloseInput(t.Context(), leader.PID))
		member := readUntil(t, leader, "\n")
		check.NoError(t, sandbox.Signal(t.Context(), leader.PID, 9))
		awaitGone(t, sandbox, member)
		check.Equal(t, prefix+"setsid", sh(t, sandbox, isRunning(daemon)), "runs")
	}
	check.Equal(t, "what an ended command has left", sh(t, sandbox, isRunning(left)), "runs")
}

func testTimeLimitOfOtherGroups(t *testing.T, sandbox *client.Lasting) {
	command := shell("timeout 99 sleep 91 & echo $!; wait")
	command.TimeoutMS = 3000
	result := check.Must(sandbox.Run(t.Context(), command))(t)
	check.Equal(t, "it timed out", result.Exit.IsTimedOut && result.Stdout != "", true)
	awaitGone(t, sandbox, result.Stdout)
}

func testKillOfJobs(t *testing.T, sandbox *client.Lasting) {
	command := client.Command{Args: []string{"bash", "--norc"}, Terminal: &client.Size{Rows: 30, Columns: 200}}
	bash := startProcess(t, sandbox, command)
	const keys = `sleep 91 & sh -c 'trap "" HUP; echo $0 $$ >jobs; echo wai""ting; exec sleep 91' $!` + "\n"
	check.NoError(t, sandbox.Input(t.Context(), bash.PID, []byte(keys)))
	readUntil(t, bash, "waiting")
	check.NoError(t, sandbox.Signal(t.Context(), bash.PID, 9))
	background, foreground, _ := strings.Cut(sh(t, sandbox, "cat jobs"), " ")
	awaitGone(t, sandbox, background)
	awaitGone(t, sandbox, foreground)
}

func TestTheDeathOfGvisorIsAKill(t *testing.T) {
	dropIn(t, "[profiles.agent-gvisor]\nlimits.memory = \"256MiB\"")
	sandbox := create(t, client.Spec{Profile: "agent-gvisor"})
	own := check.Must(sandbox.Run(t.Context(), shell(`echo "waiting on pid $$: mine" >&2; exit 128`)))(t)
	check.Equal(t, "a command's own code", own.Exit, client.Exit{Code: 128})
	check.Contains(t, own.Stderr, "mine")

	result := check.Must(sandbox.Run(t.Context(), shell(`printf last >&2; exec python3 -c 'b"x" * (1 << 30)'`)))(t)
	check.Equal(t, "stderr", result.Stderr, "last")
	check.Equal(t, "the code", result.Exit.Code, 137)
	check.Equal(t, "for lack of memory", result.Exit.IsOutOfMemory, true)

	command := shell(`exec python3 -c 'b"x" * (1 << 30)'`)
	command.Terminal = &client.Size{Rows: 24, Columns: 80}
	result = check.Must(create(t, client.Spec{Profile: "agent-gvisor"}).Run(t.Context(), command))(t)
	check.Equal(t, "on a terminal", result.Stdout+result.Stderr, "")
}
