package audit

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
)

// retiredNote is part of the stored format: the first release writes and reads only this.
const retiredNote = "the entries up to %d were retired"

// Verify checks the whole chain, and returns its head and the number of entries kept. The log
// must also hold each of the earlier heads, except those that are older than its oldest entry.
func Verify(dir string, earlier ...Head) (head Head, entries int, err error) {
	files, err := snapshot(dir)
	if err != nil {
		return Head{}, 0, err
	}
	defer files.close()
	// Only whole files are ever retired, so any file but the log's first may be the oldest kept.
	chain := walk{mayBeginLate: len(files) > 1, earlier: map[uint64][]string{}}
	for _, h := range earlier {
		chain.earlier[h.Sequence] = append(chain.earlier[h.Sequence], h.Hash)
	}
	for _, file := range files {
		before := chain.entries
		if err := visitForward(file, 0, chain.step); err != nil {
			return Head{}, 0, fmt.Errorf("%s:%d: %w", file.Name(), chain.entries-before+1, err)
		}
	}
	if err := chain.checkEnds(); err != nil {
		return Head{}, 0, err
	}
	return chain.head, chain.entries, nil
}

// walk follows the chain from its oldest entry.
type walk struct {
	mayBeginLate bool
	earlier      map[uint64][]string // hashes by sequence

	head    Head
	entries int
	retired uint64 // the last entry that the log says it has removed
}

func (w *walk) step(line []byte) error {
	entry, err := unseal(line)
	if err != nil {
		return err
	}
	isOldest := w.entries == 0 && (entry.Sequence == 1 || w.mayBeginLate)
	if !isOldest && (entry.Previous != w.head.Hash || entry.Sequence != w.head.Sequence+1) {
		return fmt.Errorf("entry %d does not follow entry %d", entry.Sequence, w.head.Sequence)
	}
	for _, hash := range w.earlier[entry.Sequence] {
		if hash != entry.Hash {
			return fmt.Errorf("entry %d once had the hash %s: the log was rewritten, or cut short and continued",
				entry.Sequence, hash)
		}
	}
	w.retired = cmp.Or(retiredThrough(entry), w.retired)
	w.head = Head{entry.Sequence, entry.Hash}
	w.entries++
	return nil
}

// retiredThrough returns zero for an entry that retires nothing.
func retiredThrough(entry record.Entry) uint64 {
	last := entry.RetiredThrough
	if last == 0 && entry.Event == record.EventMonitor {
		if _, err := fmt.Sscanf(entry.Note, retiredNote, &last); err != nil {
			return 0
		}
	}
	return last
}

func (w *walk) checkEnds() error {
	if missing := w.head.Sequence - uint64(w.entries); missing > w.retired {
		return fmt.Errorf("the log begins at entry %d, but only those up to %d were retired", missing+1, w.retired)
	}
	var reached uint64
	for sequence := range w.earlier {
		reached = max(reached, sequence)
	}
	if reached > w.head.Sequence {
		return fmt.Errorf("the log was cut short: it ends at entry %d, and once reached entry %d",
			w.head.Sequence, reached)
	}
	return nil
}
