package hooks

import (
	"fmt"
	"hardened/hooks/internal/audit"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"iter"
	"slices"
	"strings"
)

// severities are in rising order.
var severities = []string{record.LowSeverity, record.MediumSeverity, record.HighSeverity, record.CriticalSeverity}

// filter applies a query's conditions.
type filter struct {
	AuditQuery
	container  containerQuery
	keys       []audit.Key
	severities []string
	// A line without one of each of these can be passed over unparsed.
	containerClues, eventClues [][]byte
	// isName keeps the name "db" from also meaning the ids that begin so.
	isName bool
	// lastNamed is the id of the last container to have the name. Its earlier entries may have another.
	lastNamed string
}

func newFilter(dir string, query AuditQuery) (*filter, error) {
	f := &filter{AuditQuery: query}
	for _, event := range query.Events {
		f.eventClues = append(f.eventClues, fmt.Appendf(nil, `"event":%q`, event))
	}
	if query.Severity != "" {
		least := slices.Index(severities, query.Severity)
		if least < 0 {
			return nil, fmt.Errorf("unknown severity %.64q (valid: %s)", query.Severity, strings.Join(severities, ", "))
		}
		f.severities = severities[least:]
		f.eventClues = [][]byte{[]byte(`indicator":{`)}
		for _, severity := range f.severities {
			f.keys = append(f.keys, audit.Severity(severity))
		}
	}
	if query.Container == "" {
		return f, nil
	}
	f.container = askEngines(query.Container, presentNames(dir))
	var err error
	f.lastNamed, err = lastNamed(dir, f.container)
	if err != nil {
		return nil, err
	}
	f.isName = f.lastNamed != "" || len(f.container.holders) > 0
	search := f.container.search(!f.isName)
	if f.lastNamed != "" {
		search.addID(f.lastNamed)
	}
	f.keys = search.keys
	f.containerClues = search.clues
	return f, nil
}

// lastNamed returns the id of the last container in the log that a query matches in full, if there is one.
func lastNamed(dir string, query containerQuery) (string, error) {
	search := query.search(false)
	for line, err := range audit.Backward(dir, search.keys...) {
		if err != nil {
			return "", err
		}
		if !hasClue(line, search.clues) {
			continue
		}
		entry, err := parseEntry(line)
		if err == nil && entry.Container != nil && query.match(*entry.Container) > monitorapi.ByPrefix {
			return entry.Container.ID, nil
		}
	}
	return "", nil
}

func (f *filter) apply(lines iter.Seq2[[]byte, error]) iter.Seq2[AuditEntry, error] {
	return func(yield func(AuditEntry, error) bool) {
		for line, err := range lines {
			var entry AuditEntry
			if err == nil {
				if !hasClue(line, f.containerClues) || !hasClue(line, f.eventClues) {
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

func (f *filter) selects(entry record.Entry) bool {
	switch {
	case f.Container != "" && !f.means(entry.Container),
		len(f.Events) > 0 && !slices.Contains(f.Events, entry.Event),
		entry.Time.Before(f.Since):
		return false
	case f.Severity == "":
		return true
	}
	return entry.Indicator != nil && slices.Contains(f.severities, entry.Indicator.Severity)
}

// means reports whether the query is for a container, and learns whether it is a name.
func (f *filter) means(container *record.Container) bool {
	if container == nil {
		return false
	}
	if container.ID == f.lastNamed && f.lastNamed != "" {
		return true
	}
	match := f.container.match(*container)
	f.isName = f.isName || match > monitorapi.ByPrefix
	return match > monitorapi.ByPrefix || match == monitorapi.ByPrefix && !f.isName
}
