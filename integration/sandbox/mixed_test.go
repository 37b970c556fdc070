package sandbox

import (
	"crypto/rand"
	"fmt"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/sandbox"
	"os"
	"strings"
	"sync"
	"testing"
)

const mixedWidth = 16

// unhurried keeps the verdicts from depending on how many CPUs the runs have to share.
const unhurried = `
[profiles.compile.limits]
wall_time = "10m"
[profiles.judge.limits]
wall_time = "10m"
[sandbox.languages.shell.limits]
wall_time = "10m"`

// job is a kind of run. If it gets that far, it first prints the word on its stdin, and then nothing more.
type job struct {
	request sandbox.RunRequest
	outcome sandbox.Outcome
	verdict record.Verdict
}

func (j job) within(limits sandbox.Confinement) job {
	j.request.Confinement = limits
	return j
}

func failing(verdict record.Verdict, request sandbox.RunRequest) job {
	return job{request, sandbox.RuntimeError, verdict}
}

func basicJobs() []job {
	c := func(deed string) sandbox.RunRequest {
		return inC(`char word[99], *volatile p; int main() { fputs(fgets(word, 99, stdin), stdout); fflush(stdout); ` + deed + " }")
	}
	shell := func(deed string) sandbox.RunRequest { return inShell("read -r word; echo $word; " + deed) }
	// It prints whatever it finds of another run, and then leaves its own word everywhere.
	snoop := shell(`cat /tmp/*.word /var/tmp/* /dev/shm/* 2>/dev/null; ls -d /proc/[0-9]* | sed 1,4d; tail -n +2 /proc/sysvipc/shm
		for dir in /tmp /var/tmp /dev/shm; do echo $word > $dir/$word.word; done; ipcmk -M 1 >/dev/null; sleep 200 &`)
	return []job{
		{c(""), sandbox.Accepted, record.Exited},
		{snoop, sandbox.Accepted, record.Exited},
		{sandbox.RunRequest{Command: []string{"cat"}}, sandbox.Accepted, record.Exited},
		{shell(""), sandbox.WrongAnswer, record.Exited},
		{c("missing;"), sandbox.CompileError, record.Exited},
		failing(record.Exited, shell("exit 3")),
		failing(record.Signaled, c("*p = 1;")),
		failing(record.CPUExceeded, c("for (;;);")).within(sandbox.Confinement{CPUMS: 100}),
		failing(record.Timeout, c("pause();")).within(sandbox.Confinement{WallMS: 300}),
		failing(record.MemoryExceeded, c("for (int i = 0; i < 99; i++) memset(p = malloc(1 << 20), 1, 1 << 20);")).within(sandbox.Confinement{MemoryBytes: 32 << 20}),
		failing(record.PolicyViolation, c("socket(AF_INET, SOCK_STREAM, 0);")),
		failing(record.PolicyViolation, c("fork();")),
	}
}

func (j job) try(t *testing.T, s service) (auditID string) {
	word := rand.Text() + "\n"
	if j.request.Stdin, j.request.Expected = word, &word; j.outcome == sandbox.WrongAnswer {
		j.request.Expected = new("another word")
	}
	var streamed strings.Builder
	result, err := s.Run(t.Context(), j.request, sandbox.Progress{Output: func(stream sandbox.Stream, chunk []byte) {
		if stream == sandbox.Stdout {
			streamed.Write(chunk)
		}
	}})
	if j.outcome == sandbox.CompileError || j.verdict == record.Timeout && result.Stdout == "" {
		word = ""
	}
	if err != nil || result.Outcome != j.outcome || result.Verdict != j.verdict || result.Stdout != word || streamed.String() != word {
		t.Errorf("want %s, %s and %q of %s\ngot %v, %s, %+v", j.outcome, j.verdict, word, j.request.Source, err, result.Outcome, result.Execution)
	}
	return result.AuditID
}

// mix runs the jobs in turn, so many in all.
func mix(t *testing.T, config string, jobs []job, count int) {
	descriptors := func(pid int) int {
		open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
		return len(open)
	}
	check.OK(t, rig.RunCmd(command("--", "true"))) // now there is a monitor
	ours, monitors := descriptors(os.Getpid()), descriptors(rig.MonitorPID())

	s := newWarmService(t, fmt.Sprintf("[sandbox]\nconcurrency = %d\n%s\n%s", mixedWidth, config, unhurried))
	var (
		workers sync.WaitGroup
		next    = make(chan int)
		ids     = make([]string, count)
	)
	for range mixedWidth {
		workers.Go(func() {
			for i := range next {
				ids[i] = jobs[i%len(jobs)].try(t, s)
			}
		})
	}
	for i := range count {
		next <- i
	}
	close(next)
	workers.Wait()
	check.NoError(t, s.Close())

	recorded := map[string]record.Verdict{}
	for entry, err := range hooks.Audit(t.Context(), hooks.AuditQuery{}) {
		if check.NoError(t, err); entry.Event == record.EventEnd {
			recorded[entry.Container.ID] = entry.Report.Verdict
		}
	}
	for i, id := range ids {
		expectEqual(t, recorded[id], jobs[i%len(jobs)].verdict)
		delete(recorded, id) // no two runs may have had one sandbox
	}
	_, err := hooks.VerifyAudit()
	check.NoError(t, err)
	check.NoError(t, rig.Await(func() error {
		const slack = 4 // the pollers that either has started since
		if now, monitorsNow := descriptors(os.Getpid()), descriptors(rig.MonitorPID()); now > ours+slack || monitorsNow > monitors+slack {
			return fmt.Errorf("our descriptors went from %d to %d, and the monitor's from %d to %d", ours, now, monitors, monitorsNow)
		}
		return nil
	}))
}

func TestMixedRunsGetTheirOwnVerdictsAndSeeNothingOfOthers(t *testing.T) { mix(t, "", basicJobs(), 48) }
