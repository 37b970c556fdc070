package audit

import (
	"bytes"
	"hardened/hooks/record"
	"hardened/internal/testutil/growth"
	"hardened/internal/testutil/seeded"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// chained returns a log with one entry for each note.
func chained(t testing.TB, notes ...string) (log []byte) {
	previous := ""
	for i, note := range notes {
		line, hash, err := seal(record.Entry{
			Sequence: uint64(i + 1), Time: time.Unix(0, 0).UTC(),
			Event: record.EventMonitor, Note: note, Previous: previous,
		})
		if err != nil {
			t.Fatal(err)
		}
		log, previous = append(log, line...), hash
	}
	return log
}

// followed returns as much of a log as its chain vouches for.
func followed(log []byte) []byte {
	chain, end := walk{}, 0
	for line := range bytes.Lines(log) {
		if whole, ok := bytes.CutSuffix(line, []byte("\n")); !ok || chain.step(whole) != nil {
			break
		}
		end += len(line)
	}
	return log[:end]
}

func FuzzDamagedLog(f *testing.F) {
	original := chained(f, "first", "second", "third")
	f.Add(original)
	seeded.Fuzz(f, func(t *testing.T, log []byte) {
		sound := followed(log)
		if !bytes.HasPrefix(original, sound) || bytes.Equal(log, original) && len(sound) != len(log) {
			t.Errorf("the chain vouches for %q", sound)
		}
	})
}

// No text can end its line, or pass for its hash.
func FuzzNote(f *testing.F) {
	f.Add(string(chained(f, "a line within a line")))
	seeded.Fuzz(f, func(t *testing.T, note string) {
		line := chained(t, note)
		entry, err := unseal(bytes.TrimSuffix(line, []byte("\n")))
		if err != nil || bytes.Count(line, []byte("\n")) != 1 || utf8.ValidString(note) && entry.Note != note {
			t.Errorf("%q was read back as %q, %v", line, entry.Note, err)
		}
	})
}

func FuzzHead(f *testing.F) {
	f.Add("17:" + hashOf(nil))
	seeded.Fuzz(f, func(t *testing.T, text string) {
		if head, err := ParseHead(text); err == nil && head.String() != strings.ToLower(strings.TrimLeft(text, "0")) {
			t.Errorf("%q is %v", text, head)
		}
	})
}

func BenchmarkGrowth(b *testing.B) {
	growth.Measure(b, growth.Input{Name: "entries", Usual: 100, Most: 50_000, Prepare: func(size int) func() error {
		log := chained(b, strings.Fields(growth.List(size, "note-#", " "))...)
		return func() error { followed(log); return nil }
	}})
}
