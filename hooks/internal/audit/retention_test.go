package audit

import (
	"bytes"
	"hardened/hooks/record"
	"hardened/policy"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestRetentionHoldsAtItsEdgeAndWhenItChanges(t *testing.T) {
	dir := t.TempDir()
	log, err := Open(dir)
	must(t, err)
	defer log.Close()
	indexer := Indexer{Dir: dir}
	for _, step := range []struct {
		what                  string
		files, entries, wants int
		isWhole               bool
	}{
		{"at the edge", 20, 20, 20, true},
		{"past it", 20, 1, 20, false},
		{"lowered", 3, 0, 3, false},
		{"at the least", 2, 5, 2, false},
		{"raised", 30, 10, 12, false},
		{"not known", 0, 30, 42, false},
	} {
		must(t, log.SetRetention(policy.Audit{Files: step.files, FileSize: 1})) // a file for each entry
		for range step.entries {
			must(t, log.Append(record.Entry{Event: record.EventStart}))
		}
		must(t, indexer.CatchUp(t.Context()))
		rotated, _ := rotatedFiles(dir)
		indexes, _ := os.ReadDir(filepath.Join(dir, indexFolder))
		head, entries, err := Verify(dir)
		isWhole := head.Sequence == uint64(entries)
		if err != nil || len(rotated)+1 != step.wants || len(indexes) != len(rotated) || isWhole != step.isWhole {
			t.Fatalf("%s: %d rotated files, %d indexes, %d entries up to %v: %v",
				step.what, len(rotated), len(indexes), entries, head, err)
		}
		if since := KeptSince(dir); since.IsZero() != step.isWhole {
			t.Errorf("%s: the log is said to be kept since %v", step.what, since)
		}
	}
}

func TestTheOldestOfManyFilesIsMissed(t *testing.T) {
	dir := t.TempDir()
	log, err := Open(dir)
	must(t, err)
	defer log.Close()
	must(t, log.SetRetention(policy.Audit{Files: 100, FileSize: 1}))
	for range 2 * keptFiles {
		must(t, log.Append(record.Entry{Event: record.EventStart}))
	}
	must(t, os.Remove(filepath.Join(dir, rotatedName(1))))
	if _, _, err := Verify(dir); err == nil || !strings.Contains(err.Error(), "begins at entry 2") {
		t.Errorf("got %v", err)
	}
}

func TestBackwardYieldsLinesOfAnyLength(t *testing.T) {
	var want [][]byte
	for _, size := range []int{0, 1, blockSize - 1, blockSize, 5 * blockSize, 0, blockSize - 2} {
		want = append(want, bytes.Repeat([]byte{'a' + byte(len(want))}, size))
	}
	for _, torn := range []int{0, 1, 3 * blockSize} {
		dir := t.TempDir()
		content := bytes.Join(append(slices.Clone(want), make([]byte, torn)), []byte("\n"))
		must(t, os.WriteFile(filepath.Join(dir, currentName), content, 0o600))
		var got [][]byte
		for line, err := range Backward(dir) {
			must(t, err)
			got = slices.Insert(got, 0, line)
		}
		if !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("before %d torn bytes: got %d lines, and not those written", torn, len(got))
		}
	}
}

func TestRetirementIsReadFromItsFieldOrFromTheFirstReleasesNote(t *testing.T) {
	for _, c := range []struct {
		entry    record.Entry
		isIntact bool
	}{
		{record.Entry{Event: record.EventMonitor, RetiredThrough: 1, Note: "in any words"}, true},
		{record.Entry{Event: record.EventMonitor, Note: "the entries up to 1 were retired"}, true},
		{record.Entry{Event: record.EventMonitor, Note: "in any words"}, false},
		{record.Entry{Event: record.EventEgress, Note: "the entries up to 1 were retired"}, false},
	} {
		dir := t.TempDir()
		log, err := Open(dir)
		must(t, err)
		must(t, log.SetRetention(policy.Audit{FileSize: 1}))
		for _, entry := range []record.Entry{{Event: record.EventStart}, {Event: record.EventStart}, c.entry} {
			must(t, log.Append(entry))
		}
		must(t, log.Close())
		must(t, os.Remove(filepath.Join(dir, rotatedName(1))))
		if _, _, err := Verify(dir); (err == nil) != c.isIntact {
			t.Errorf("%+v gives %v", c.entry, err)
		}
	}
}
