package audit

import (
	"hardened/hooks/record"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// blockedLog has a file where its folder should be, and none for its backlog's copy, until those are removed and made.
func blockedLog(t *testing.T) (log *Log, dir, backlogDir string) {
	dir, backlogDir = filepath.Join(t.TempDir(), "records"), filepath.Join(t.TempDir(), "run")
	must(t, os.WriteFile(dir, nil, 0o600))
	log, _ = Open(dir)
	log.UseBacklog(filepath.Join(backlogDir, "backlog"))
	t.Cleanup(func() { _ = log.Close() })
	return log, dir, backlogDir
}

func TestAFullBacklogRefusesWhatItCanAndEmptiesAgain(t *testing.T) {
	log, dir, _ := blockedLog(t)
	for range maxBacklog {
		must(t, log.Queue(record.Entry{Event: record.EventUpdate}))
	}
	if log.Queue(record.Entry{Event: record.EventPause}) == nil {
		t.Error("a pause was taken past the limit")
	}
	must(t, log.Queue(record.Entry{Event: record.EventResume}))
	_ = log.Note(record.Entry{Event: record.EventDelete})
	must(t, os.Remove(dir))
	must(t, log.Queue(record.Entry{Event: record.EventPause}))
	if _, entries, err := Verify(dir); err != nil || entries != maxBacklog+3 {
		t.Errorf("%d entries, %v", entries, err)
	}
}

func TestTheBacklogsCopyIsMadeOnceItHasRoom(t *testing.T) {
	log, _, backlogDir := blockedLog(t)
	_ = log.Note(record.Entry{Event: record.EventKill})
	must(t, os.Mkdir(backlogDir, 0o700))
	_ = log.Note(record.Entry{Event: record.EventEnd})
	deadline := time.Now().Add(time.Minute)
	for ; len(ReadBacklog(log.backlog.path)) != 2; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it has %v", ReadBacklog(log.backlog.path))
		}
	}
}
