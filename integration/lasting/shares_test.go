package lasting

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"net/http"
	"testing"
)

// hold starts a process that keeps so many MiB, and returns once it has them. Otherwise it returns how that ended.
func hold(t *testing.T, sandbox *client.Lasting, mebibytes int) *client.Exit {
	t.Helper()
	script := fmt.Sprintf("import time; held = b'x' * (%d << 20); print(flush=True); time.sleep(300)", mebibytes)
	attached := check.Must(sandbox.Start(t.Context(), client.Command{Args: []string{"python3", "-c", script}}))(t)
	defer attached.Close()
	return check.Must(attached.Next())(t).Exit
}

func TestSandboxesShareTheMemoryThatTheNodeGivesThem(t *testing.T) {
	alone := create(t, client.Spec{})
	check.Equal(t, "without the bound, the end of 400 MiB", hold(t, alone, 400), nil)
	check.NoError(t, alone.Kill(t.Context()))

	dropIn(t, "sandbox.memory = '300MiB'")
	hog := create(t, client.Spec{})
	if exit := hold(t, hog, 400); exit == nil || !exit.IsOutOfMemory {
		t.Errorf("400 MiB should have been killed: %+v", exit)
	}
	check.Eventually(t, "sandbox.memory", func() string { return check.Must(hog.Report(t.Context()))(t).Reason })
	killed := check.Must(hog.Run(t.Context(), shell("kill -9 $$")))(t)
	check.Equal(t, "another kill", killed.Exit, client.Exit{Code: 137, Signal: 9})
	check.Equal(t, "the end of 250 MiB", hold(t, hog, 250), nil)
	other := clientOf(t, bob)
	_, err := other.CreateLasting(t.Context(), client.Spec{})
	checkRefusal(t, err, http.StatusTooManyRequests, "300MiB", "sandbox.memory")
	check.NoError(t, hog.Kill(t.Context()))
	createAs(t, other, client.Spec{})
}

// spin keeps the first CPU busy. Across several, the kernel evens out shares only over a longer time than a test has.
const spin = `import os, signal
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
if os.fork() == 0:
    signal.alarm(120)
    while True: pass`

// With a share for each sandbox, Bob would get a fifth of what Alice gets.
func TestCallersShareTheCPUsEqually(t *testing.T) {
	sandboxes := map[string][]*client.Lasting{}
	for _, owner := range []string{alice, alice, alice, alice, alice, bob} {
		sandboxes[owner] = append(sandboxes[owner], createAs(t, clientOf(t, owner), client.Spec{}))
	}
	for _, own := range sandboxes {
		for _, sandbox := range own {
			sh(t, sandbox, "python3 -c '"+spin+"' >/dev/null 2>&1")
		}
	}
	used := func(owner string) (cpuMS int64) {
		for _, sandbox := range sandboxes[owner] {
			cpuMS += check.Must(sandbox.Report(t.Context()))(t).Usage.CPUMS
		}
		return cpuMS
	}
	aliceBefore, bobBefore := used(alice), used(bob)
	check.Eventually(t, "true", func() string { return fmt.Sprint(used(alice)-aliceBefore > 1000) })
	if byAlice, byBob := used(alice)-aliceBefore, used(bob)-bobBefore; byBob < byAlice/2 {
		t.Errorf("Bob had %d ms while Alice had %d", byBob, byAlice)
	}
}
