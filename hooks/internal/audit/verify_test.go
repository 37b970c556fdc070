package audit

import (
	"fmt"
	"hardened/hooks/record"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func rewrite(t *testing.T, path string, change func(lines []string) []string) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(strings.Join(change(slices.Collect(strings.Lines(string(content)))), "")), 0o600))
}

func TestVerifyFindsTamperingInEveryRotatedFile(t *testing.T) {
	inLines := func(change func([]string) []string) func(path, next string) {
		return func(path, _ string) { rewrite(t, path, change) }
	}
	tamperings := map[string]func(path, next string){
		"edit": inLines(func(l []string) []string {
			l[0] = strings.Replace(l[0], "monitor", "monitos", 1)
			return l
		}),
		"remove first": inLines(func(l []string) []string { return l[1:] }),
		"remove last":  inLines(func(l []string) []string { return l[:len(l)-1] }),
		"swap lines":   inLines(func(l []string) []string { l[0], l[1] = l[1], l[0]; return l }),
		"empty":        inLines(func([]string) []string { return nil }),
		"remove file":  func(path, _ string) { must(t, os.Remove(path)) },
		"swap files": func(path, next string) {
			must(t, os.Rename(path, path+".old"))
			must(t, os.Rename(next, path))
			must(t, os.Rename(path+".old", next))
		},
	}
	for _, entries := range []int{20, 100} { // before files are retired, and after
		original := t.TempDir()
		write(t, original, 1000, entries)
		_, _, err := Verify(original)
		must(t, err)
		rotated, _ := rotatedFiles(original)
		for name, tamper := range tamperings {
			for _, which := range []int{0, len(rotated) / 2, len(rotated) - 1} {
				dir := t.TempDir()
				must(t, os.CopyFS(dir, os.DirFS(original)))
				paths, _ := rotatedFiles(dir)
				tamper(paths[which], append(paths, filepath.Join(dir, currentName))[which+1])
				if _, _, err := Verify(dir); err == nil {
					t.Errorf("%s went unnoticed in file %d of %d", name, which, len(paths))
				}
			}
		}
	}
}

func TestAnEarlierHeadShowsACutTail(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, defaultFileSize, 5)
	head, _, err := Verify(dir)
	must(t, err)
	write(t, dir, defaultFileSize, 1)
	_, _, err = Verify(dir, head)
	must(t, err)

	rewrite(t, filepath.Join(dir, currentName), func(l []string) []string { return l[:3] })
	_, _, err = Verify(dir)
	must(t, err) // the chain alone cannot tell
	if _, _, err := Verify(dir, head); !strings.Contains(fmt.Sprint(err), "ends at entry 3, and once reached entry 5") {
		t.Errorf("got %v", err)
	}
	write(t, dir, defaultFileSize, 4)
	if _, _, err := Verify(dir, head); !strings.Contains(fmt.Sprint(err), ":5: entry 5 once had the hash "+head.Hash) {
		t.Errorf("once the log has grown again: got %v", err)
	}
}

func TestTheTapGetsEvenWhatCannotBeWritten(t *testing.T) {
	log, err := Open(t.TempDir())
	must(t, err)
	var tapped []record.Entry
	log.Tap(func(entry record.Entry) { tapped = append(tapped, entry) })
	must(t, log.Append(record.Entry{Event: record.EventKill}))
	head := log.Sync()
	must(t, log.Close())
	if err := log.Append(record.Entry{Event: record.EventKill}); err == nil || len(tapped) != 2 {
		t.Fatalf("got %v, and %+v", err, tapped)
	}
	written, lost := tapped[0], tapped[1]
	if (Head{written.Sequence, written.Hash}) != head || lost.Sequence != 0 || lost.Time.IsZero() {
		t.Errorf("got %+v", tapped)
	}
}
