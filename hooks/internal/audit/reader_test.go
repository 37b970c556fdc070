package audit

import (
	"hardened/hooks/record"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func readOn(t *testing.T, reader *Reader) (sequences []uint64) {
	t.Helper()
	for line, err := range reader.Forward() {
		must(t, err)
		entry, err := unseal(line)
		must(t, err)
		sequences = append(sequences, entry.Sequence)
	}
	return sequences
}

func TestAReaderGetsEachEntryOnceAcrossRotation(t *testing.T) {
	reader := Reader{Dir: filepath.Join(t.TempDir(), "not yet")}
	defer reader.Close()
	var last uint64
	for _, entries := range []int{0, 1, 0, 4, 4, 30, 1, 30, 30, 30, 0} {
		if entries > 0 {
			write(t, reader.Dir, 1000, entries)
		}
		for _, sequence := range readOn(t, &reader) {
			if last++; sequence != last {
				t.Fatalf("got entry %d, want %d", sequence, last)
			}
		}
		if head, _, _ := Verify(reader.Dir); head.Sequence != last {
			t.Fatalf("read up to %d of %d", last, head.Sequence)
		}
	}
}

func TestAReaderKeepsUpWithAWriter(t *testing.T) {
	reader := Reader{Dir: t.TempDir()}
	defer reader.Close()
	log, err := Open(reader.Dir)
	must(t, err)
	defer log.Close()
	const entries = 70 // in too few files for any to be retired
	log.fileSize = 1200
	go func() {
		for range entries {
			_ = log.Append(record.Entry{Event: record.EventMonitor})
			time.Sleep(50 * time.Microsecond)
		}
	}()
	var last uint64
	for deadline := time.Now().Add(time.Minute); last < entries; {
		for _, sequence := range readOn(t, &reader) {
			if last++; sequence != last {
				t.Fatalf("got entry %d, want %d", sequence, last)
			}
		}
		if time.Now().After(deadline) {
			t.Fatalf("stuck after entry %d", last)
		}
	}
}

func TestAReaderGoesOnFromWhereItLookedBack(t *testing.T) {
	reader := Reader{Dir: t.TempDir()}
	defer reader.Close()
	write(t, reader.Dir, 1000, 10)
	torn, err := os.OpenFile(filepath.Join(reader.Dir, currentName), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer torn.Close()
	_, err = torn.WriteString(`{"version":1,"se`)
	must(t, err)
	for _, err := range reader.Backward() {
		must(t, err)
	}
	if got := readOn(t, &reader); got != nil {
		t.Errorf("got %v, with nothing new", got)
	}
	write(t, reader.Dir, 1000, 9) // and a note about the torn line
	if got := readOn(t, &reader); len(got) != 10 || got[0] != 11 {
		t.Errorf("got %v", got)
	}
}

func TestAReaderPassesOverOldFiles(t *testing.T) {
	reader := Reader{Dir: t.TempDir(), Since: time.Now().Add(-time.Minute)}
	defer reader.Close()
	write(t, reader.Dir, 1, 3)
	must(t, os.Chtimes(filepath.Join(reader.Dir, rotatedName(1)), time.Time{}, time.Now().Add(-time.Hour)))
	if got := readOn(t, &reader); len(got) != 2 || got[0] != 2 {
		t.Errorf("got %v", got)
	}
}
