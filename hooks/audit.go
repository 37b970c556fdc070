package hooks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/audit"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"iter"
	"slices"
	"time"
)

const followInterval = 200 * time.Millisecond

// ErrDamagedEntry is for a line that [Audit] cannot read. It is the one error that it carries on after.
var ErrDamagedEntry = errors.New("a line of the audit log is not an entry")

// AuditQuery selects the entries that meet all of its conditions. The zero value selects every entry.
type AuditQuery struct {
	// Container is as for [Why], but means every container that it fits. A name that one has now fits no other.
	Container string
	Events    []record.Event
	// Severity selects the indicators of that severity and above.
	Severity string
	Since    time.Time
	// Last, if above zero, leaves only so many of the entries that are already there.
	Last int
	// Follow waits for further entries, until the context ends.
	Follow bool
}

// AuditEntry is an entry with the line that it was read from, whose bytes its hash covers.
type AuditEntry struct {
	record.Entry
	Line []byte `json:"-"`
}

// Audit yields entries of the audit log, the oldest first. It does not check the chain; [VerifyAudit] does.
func Audit(ctx context.Context, query AuditQuery) iter.Seq2[AuditEntry, error] {
	return readAudit(ctx, layout.RecordsDir, query)
}

func readAudit(ctx context.Context, dir string, query AuditQuery) iter.Seq2[AuditEntry, error] {
	return func(yield func(AuditEntry, error) bool) {
		filter, err := newFilter(dir, query)
		if err != nil {
			yield(AuditEntry{}, err)
			return
		}
		reader := audit.Reader{Dir: dir, Since: query.Since, Keys: filter.keys}
		defer reader.Close()
		entries := filter.apply(reader.Forward())
		if query.Last > 0 {
			entries = firstInReverse(query.Last, filter.apply(reader.Backward()))
		}
		for {
			for entry, err := range entries {
				if !yield(entry, err) || err != nil && !errors.Is(err, ErrDamagedEntry) {
					return
				}
			}
			if !query.Follow {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(followInterval):
				entries = filter.apply(reader.Forward())
			}
		}
	}
}

// firstInReverse yields so many entries, with the errors among them, from the last of them to the first.
func firstInReverse(count int, entries iter.Seq2[AuditEntry, error]) iter.Seq2[AuditEntry, error] {
	type result struct {
		entry AuditEntry
		err   error
	}
	var results []result
	for entry, err := range entries {
		entry.Line = slices.Clone(entry.Line) // or it would keep its neighbours in memory
		results = append(results, result{entry, err})
		if err == nil {
			count--
		}
		if count == 0 {
			break
		}
	}
	return func(yield func(AuditEntry, error) bool) {
		for _, r := range slices.Backward(results) {
			if !yield(r.entry, r.err) {
				return
			}
		}
	}
}

func parseEntry(line []byte) (AuditEntry, error) {
	entry := AuditEntry{Line: line}
	if json.Unmarshal(line, &entry.Entry) != nil || entry.Event == "" {
		return AuditEntry{}, fmt.Errorf("%w: %.60q", ErrDamagedEntry, line)
	}
	return entry, nil
}
