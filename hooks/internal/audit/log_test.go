package audit

import (
	"hardened/policy"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	defaultFileSize = policy.DefaultAuditFileSize
	keptFiles       = policy.DefaultAuditFiles
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write appends entries from several goroutines, as one run of the monitor would.
func write(t *testing.T, dir string, fileSize int64, entries int) {
	t.Helper()
	log, err := Open(dir)
	must(t, err)
	log.fileSize = fileSize
	var writers sync.WaitGroup
	for range entries {
		writers.Go(func() {
			if err := log.Append(monitorNote("a note\nwith %s", hashField)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	must(t, log.Close())
}

func TestChainContinuesAcrossRestartsAndRotation(t *testing.T) {
	dir := t.TempDir()
	for range 3 {
		write(t, dir, 1000, 10)
	}
	if head, entries, err := Verify(dir); err != nil || entries != 30 || head.Sequence != 30 {
		t.Fatalf("%d entries up to %+v: %v", entries, head, err)
	}
	write(t, dir, 1000, 200)
	head, entries, err := Verify(dir)
	if files, _ := os.ReadDir(dir); err != nil || len(files) != keptFiles || head.Sequence <= 230 || entries >= 230 {
		t.Fatalf("%d files with %d entries up to %+v: %v", len(files), entries, head, err)
	}
}

func TestVerifyFindsTampering(t *testing.T) {
	for name, c := range map[string]struct {
		tamper func(lines []string) []string
		want   string
	}{
		"edit": {func(l []string) []string {
			l[2] = strings.Replace(l[2], "a note", "a nose", 1)
			return l
		}, ":3: it does not match its hash"},
		"remove": {func(l []string) []string {
			return slices.Delete(l, 2, 3)
		}, ":3: entry 4 does not follow entry 2"},
		"remove first": {func(l []string) []string { return l[1:] }, ":1: entry 2 does not follow"},
		"swap": {func(l []string) []string {
			l[1], l[2] = l[2], l[1]
			return l
		}, ":2: entry 3 does not follow entry 1"},
		"insert": {func(l []string) []string { return slices.Insert(l, 1, "junk\n") }, ":2: it is not an entry"},
	} {
		dir := t.TempDir()
		write(t, dir, defaultFileSize, 5)
		path := filepath.Join(dir, currentName)
		content, _ := os.ReadFile(path)
		lines := c.tamper(slices.Collect(strings.Lines(string(content))))
		must(t, os.WriteFile(path, []byte(strings.Join(lines, "")), 0o600))
		write(t, dir, defaultFileSize, 1) // a restart must not heal it
		if _, _, err := Verify(dir); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestVerifyMissesNoFile(t *testing.T) {
	for _, which := range []int{0, 1} {
		dir := t.TempDir()
		write(t, dir, 1000, 20)
		rotated, _ := rotatedFiles(dir)
		must(t, os.Remove(rotated[which]))
		if _, _, err := Verify(dir); err == nil {
			t.Errorf("the removal of file %d went unnoticed", which)
		}
	}
}

func TestATornLastLineIsKeptAsANote(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, defaultFileSize, 3)
	path := filepath.Join(dir, currentName)
	info, _ := os.Stat(path)
	must(t, os.Truncate(path, info.Size()-100))
	write(t, dir, defaultFileSize, 1)
	content, _ := os.ReadFile(path)
	if _, entries, err := Verify(dir); err != nil || entries != 4 || !strings.Contains(string(content), "cut short") {
		t.Errorf("%d entries, %v:\n%s", entries, err, content)
	}
}
