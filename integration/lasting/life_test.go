package lasting

import (
	"context"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/sandbox/client"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"
)

// counter is a daemon that adds a line to ~/count many times a second.
const counter = "(while :; do echo >>count; sleep 0.02; done) >/dev/null 2>&1 &"

func awaitState(t *testing.T, sandbox *client.Lasting, want client.State) (last client.Description) {
	t.Helper()
	check.Eventually(t, string(want), func() string {
		last = check.Must(sandbox.Describe(t.Context()))(t)
		return string(last.State)
	})
	return last
}

// checkEnd holds the API and the audit log to one account.
func checkEnd(t *testing.T, sandbox *client.Lasting, verdict record.Verdict, cause, words string) {
	t.Helper()
	end := awaitState(t, sandbox, client.Ended).End
	check.Equal(t, "the cause", string(end.Cause), cause)
	check.Contains(t, end.Reason, words)
	report := check.Verdict(t, sandbox.ID, verdict)
	check.Equal(t, "the recorded cause", string(report.Cause), cause)
	check.Equal(t, "the recorded owner", report.Owner, alice)
	_, err := sandbox.Run(t.Context(), shell("true"))
	checkRefusal(t, err, http.StatusConflict, words)
}

func TestAnEndSaysWhy(t *testing.T) {
	dropIn(t, "sandbox.idle_time = '3s'")
	killed := create(t, client.Spec{TimeoutMS: 60_000})
	check.NoError(t, killed.Kill(t.Context()))
	checkEnd(t, killed, record.Signaled, "killed", "killed by the caller alice")

	busy := create(t, client.Spec{})
	attached := check.Must(busy.Start(t.Context(), shell("sleep 100")))(t)
	extended := create(t, client.Spec{TimeoutMS: 4000})
	check.Must(extended.SetTimeout(t.Context(), time.Minute))(t)
	idle, expiring := create(t, client.Spec{}), create(t, client.Spec{TimeoutMS: 4000})
	checkEnd(t, idle, record.Timeout, "idle", "sandbox.idle_time is 3s")
	checkEnd(t, expiring, record.Timeout, "expired", "its timeout was 4s")

	sh(t, extended, "true")
	sh(t, busy, "true")
	check.NoError(t, attached.Close())
	checkEnd(t, busy, record.Timeout, "idle", "was idle")
}

func TestFilesOutlastAnEndThatWasNotPlanned(t *testing.T) {
	sandbox := create(t, client.Spec{WallMS: 4000})
	sh(t, sandbox, "echo work >saved")
	checkEnd(t, sandbox, record.Timeout, "budget", "wall_time")
	saved := snapshotOf(t, sandbox, "")
	check.Equal(t, "the file", sh(t, create(t, client.Spec{Template: saved.ID}), "cat saved"), "work")

	check.NoError(t, sandbox.Kill(t.Context()))
	_, err := sandbox.Describe(t.Context())
	checkRefusal(t, err, http.StatusNotFound)
}

func TestAPauseStopsProcessesAndClocks(t *testing.T) {
	sandbox := create(t, client.Spec{TimeoutMS: 60_000})
	sh(t, sandbox, counter)
	count := func() string {
		return rig.Run("wc", "-l", storeDir+"/sandboxes/"+sandbox.ID+"/upper/home/user/count").Stdout
	}
	check.Equal(t, "the state", check.Must(sandbox.Pause(t.Context()))(t).State, client.Paused)
	check.Must(sandbox.SetTimeout(t.Context(), 300*time.Millisecond))(t)
	before := count()
	time.Sleep(500 * time.Millisecond)
	check.Equal(t, "the count while paused", count(), before)
	_, err := sandbox.Run(t.Context(), shell("true"))
	checkRefusal(t, err, http.StatusConflict, "paused")

	check.Must(sandbox.SetTimeout(t.Context(), time.Minute))(t)
	check.Equal(t, "the state", check.Must(sandbox.Resume(t.Context()))(t).State, client.Running)
	check.Eventually(t, "true", func() string { return fmt.Sprint(count() != before) })

	check.Must(sandbox.Pause(t.Context()))(t)
	check.NoError(t, sandbox.Kill(t.Context()))
	checkEnd(t, sandbox, record.Signaled, "killed", "killed by")
}

func TestItCanPauseOnExpiryAndResumeOnUse(t *testing.T) {
	sandbox := create(t, client.Spec{TimeoutMS: 700, PausesOnExpiry: true, ResumesOnUse: true})
	awaitState(t, sandbox, client.Paused)
	check.Equal(t, "the output", sh(t, sandbox, "echo awake"), "awake")
	awaitState(t, sandbox, client.Paused)
}

func TestAPauseOnExpiryTellsWhoeverIsAttached(t *testing.T) {
	sandbox := create(t, client.Spec{TimeoutMS: 60_000, PausesOnExpiry: true})
	attached := check.Must(sandbox.Start(t.Context(), shell("sleep 100")))(t)
	defer attached.Close()
	check.Must(sandbox.SetTimeout(t.Context(), time.Millisecond))(t)
	_, err := attached.Next()
	checkRefusal(t, err, http.StatusConflict, "has been paused")
}

func snapshotOf(t *testing.T, sandbox *client.Lasting, name string) client.Snapshot {
	t.Helper()
	snapshot := check.Must(sandbox.Snapshot(t.Context(), name))(t)
	operator := clientOf(t, served.Operator)
	t.Cleanup(func() { _ = operator.RemoveSnapshot(context.Background(), snapshot.ID) })
	return snapshot
}

func TestACopyHasTheFilesAndNoProcess(t *testing.T) {
	original := create(t, client.Spec{Env: map[string]string{"COLOUR": "red"}})
	sh(t, original, "echo one >file; chmod 640 file; sudo rm /usr/bin/yes; sleep 1000 >/dev/null 2>&1 &")
	snapshotOf(t, original, "ready")
	sh(t, original, "echo two >file; pgrep sleep")

	copied := create(t, client.Spec{Template: "ready"})
	check.NoError(t, clientOf(t, alice).RemoveSnapshot(t.Context(), "ready"))
	got := sh(t, copied, "cat file; stat -c '%a %U' file; echo $COLOUR; command -v yes; pgrep -c sleep; true")
	check.Equal(t, "the copy", got, "one\n640 user\nred\n0")
	_, err := clientOf(t, alice).CreateLasting(t.Context(), client.Spec{Template: "ready"})
	checkRefusal(t, err, http.StatusNotFound, "no template or snapshot", "base")
}

func TestSandboxesOutliveTheService(t *testing.T) {
	running, paused := create(t, client.Spec{Metadata: map[string]string{"job": "7"}}), create(t, client.Spec{})
	command := shell("echo before; read line; echo $line; exit 3")
	command.HasStdin = true
	process := check.Must(running.Background(t.Context(), command))(t)
	sh(t, paused, "echo kept >file")
	snapshot := snapshotOf(t, paused, "")
	check.Must(paused.Pause(t.Context()))(t)
	expiring := create(t, client.Spec{TimeoutMS: 1500})

	for _, end := range []func(){service.Kill, func() { service.Stop() }} {
		end()
		check.NoError(t, service.StartAgain())
	}
	check.Equal(t, "the metadata", check.Must(running.Describe(t.Context()))(t).Metadata["job"], "7")
	check.NoError(t, running.Input(t.Context(), process.PID, []byte("after\n")))
	var output strings.Builder
	exit := check.Must(check.Must(running.Attach(t.Context(), process.PID, 0))(t).Wait(&output, &output))(t)
	check.Equal(t, "the process", fmt.Sprint(output.String(), exit.Code), "before\nafter\n3")
	check.Equal(t, "the state", check.Must(paused.Describe(t.Context()))(t).State, client.Paused)
	check.Must(paused.Resume(t.Context()))(t)
	check.Equal(t, "the file", sh(t, paused, "cat file"), "kept")
	check.Equal(t, "the copy's", sh(t, create(t, client.Spec{Template: snapshot.ID}), "cat file"), "kept")
	checkEnd(t, expiring, record.Timeout, "expired", "expired")

	service.Kill()
	check.NoError(t, service.StartAgain())
	checkEnd(t, expiring, record.Timeout, "expired", "expired")
	check.Prints(t, rig.Run("ls", storeDir+"/sandboxes/"+expiring.ID), "sandbox.json")
}

func TestAStoppedMonitorEndsAPausedSandboxToo(t *testing.T) {
	sandbox := create(t, client.Spec{})
	check.Must(sandbox.Pause(t.Context()))(t)
	check.NoError(t, syscall.Kill(rig.MonitorPID(), syscall.SIGTERM))
	checkEnd(t, sandbox, record.MonitorLost, "", "the monitor was stopped")
	_, err := sandbox.Resume(t.Context())
	checkRefusal(t, err, http.StatusConflict, "a snapshot can still save its files")
}

func TestTheAuditLogNamesWhoUsedAnothersSandbox(t *testing.T) {
	own := create(t, client.Spec{})
	calls := func() string {
		return check.OK(t, rig.Run(rig.Hardened, "audit", "--event", "call", "--container", own.ID))
	}
	sh(t, own, "true")
	check.Must(own.SetTimeout(t.Context(), time.Hour))(t)
	first := snapshotOf(t, own, "")
	check.Equal(t, "the owner's entries", strings.Count(calls(), "the submitter alice"), 1)

	others := clientOf(t, served.Operator).Lasting(own.ID)
	sh(t, others, "true")
	sh(t, others, "true")
	check.Must(others.Pause(t.Context()))(t)
	second := snapshotOf(t, others, "")
	check.Contains(t, calls(), "alice took the snapshot "+first.ID, "the operator olga paused it",
		"the operator olga took the snapshot "+second.ID)
	check.Equal(t, "the entries of its use", strings.Count(calls(), "olga used its processes"), 1)
}

func TestBadRequestsMakeNothing(t *testing.T) {
	before := leftovers(t)
	key := func(value string) client.Spec {
		return client.Spec{Keys: []client.Key{{Env: "KEY", Value: value, Hosts: []string{"api.example"}}}}
	}
	metadata := func(size int) client.Spec {
		return client.Spec{Metadata: map[string]string{"k": strings.Repeat("v", size-2)}}
	}
	for _, row := range []struct {
		spec   client.Spec
		status int
		words  string
	}{
		{client.Spec{Profile: "debug"}, http.StatusForbidden, "to permit it"},
		{client.Spec{MemoryBytes: 1 << 40}, http.StatusForbidden, "memory"},
		{client.Spec{Allow: []string{"other.example"}}, http.StatusForbidden, "may_request"},
		{client.Spec{Network: "open"}, http.StatusBadRequest, "network mode"},
		{client.Spec{TimeoutMS: -1}, http.StatusBadRequest, "timeout"},
		{client.Spec{PausesOnExpiry: true}, http.StatusBadRequest, "timeout"},
		{client.Spec{Env: map[string]string{"A=B": ""}}, http.StatusBadRequest, "variable"},
		{key("two\nlines"), http.StatusBadRequest, "one line"},
		{key(strings.Repeat("k", 4<<10+1)), http.StatusRequestEntityTooLarge, "4 KiB"},
		{metadata(16<<10 + 1), http.StatusRequestEntityTooLarge, "16 KiB"},
	} {
		_, err := clientOf(t, alice).CreateLasting(t.Context(), row.spec)
		checkRefusal(t, err, row.status, row.words)
	}
	check.NoError(t, create(t, metadata(16<<10)).Kill(t.Context()))
	awaitNothingLeft(t, before)
}
