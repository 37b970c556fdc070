package hooks

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hardened/hooks/internal/audit"
	"hardened/hooks/record"
	"hardened/internal/monitorapi"
	"iter"
	"slices"
	"strings"
)

// severities are in rising order.
var severities = []string{record.LowSeverity, record.MediumSeverity, record.HighSeverity, record.CriticalSeverity}

// filter applies a query's conditions.
type filter struct {
	AuditQuery
	// A line without these can be passed over unparsed.
	containerClue []byte
	eventClues    [][]byte
	// isName keeps the name "db" from also meaning the ids that begin so.
	isName bool
}

func newFilter(dir string, query AuditQuery) (*filter, error) {
	if query.Severity != "" && !slices.Contains(severities, query.Severity) {
		return nil, fmt.Errorf("unknown severity %.64q (valid: %s)", query.Severity, strings.Join(severities, ", "))
	}
	f := &filter{AuditQuery: query, containerClue: clueTo(query.Container)}
	for _, event := range query.Events {
		f.eventClues = append(f.eventClues, fmt.Appendf(nil, `"event":%q`, event))
	}
	if query.Container == "" {
		return f, nil
	}
	for line, err := range audit.Backward(dir) {
		if err != nil {
			return nil, err
		}
		if !bytes.Contains(line, f.containerClue) {
			continue
		}
		if entry, err := parseEntry(line); err == nil && f.means(entry.Container) && f.isName {
			break
		}
	}
	return f, nil
}

// clueTo returns bytes that each line about the container has.
func clueTo(container string) []byte {
	quoted, _ := json.Marshal(container[strings.LastIndexByte(container, '/')+1:])
	return quoted[1 : len(quoted)-1]
}

func (f *filter) apply(lines iter.Seq2[[]byte, error]) iter.Seq2[AuditEntry, error] {
	return func(yield func(AuditEntry, error) bool) {
		for line, err := range lines {
			var entry AuditEntry
			if err == nil {
				if !f.hasClues(line) {
					continue
				}
				entry, err = parseEntry(line)
			}
			if (err != nil || f.selects(entry.Entry)) && !yield(entry, err) {
				return
			}
		}
	}
}

func (f *filter) hasClues(line []byte) bool {
	has := func(clue []byte) bool { return bytes.Contains(line, clue) }
	return has(f.containerClue) && (f.eventClues == nil || slices.ContainsFunc(f.eventClues, has))
}

func (f *filter) selects(entry record.Entry) bool {
	switch {
	case f.Container != "" && !f.means(entry.Container),
		len(f.Events) > 0 && !slices.Contains(f.Events, entry.Event),
		entry.Time.Before(f.Since):
		return false
	case f.Severity == "":
		return true
	}
	return entry.Indicator != nil && slices.Index(severities, entry.Indicator.Severity) >= slices.Index(severities, f.Severity)
}

// means reports whether the query is for a container, and learns whether it is a name.
func (f *filter) means(container *record.Container) bool {
	if container == nil {
		return false
	}
	match := monitorapi.Matches(*container, f.Container)
	f.isName = f.isName || match > monitorapi.ByPrefix
	return match > monitorapi.ByPrefix || match == monitorapi.ByPrefix && !f.isName
}
