// Package hooks reads what the monitor has recorded. The monitor itself
// is [hardened/hooks/monitor], and the formats are in [hardened/hooks/record].
package hooks

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/audit"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/internal/node/enginenames"
	"hardened/internal/node/monitorapi"
	"iter"
	"slices"
	"strings"
)

// ErrNoRecord means that no container in the records matches a query.
var ErrNoRecord = errors.New("there is no record of a container")

// Why returns the report on a container, whether it is running or long deleted. The query is an id, a unique
// prefix of one, the name that Docker, Podman or nerdctl gives it, "namespace/pod", "namespace/pod/container",
// or a pod's name that only one namespace has. A name that no container has now means the last to have had it,
// and the empty query means the one that was last created or ended. Both that and "build" pass over the steps that
// BuildKit cancelled when another failed.
func Why(query string) (record.Report, error) {
	report, err := why(layout.RecordsDir, query, unloggedReports)
	if report.Verdict == record.MonitorLost {
		report, err = why(layout.RecordsDir, query, unloggedReports) // it may have been created while we looked
	}
	addTypedFields(&report)
	return report, err
}

func liveReports(query string) ([]record.Report, error) {
	response, err := monitorapi.Call(monitorapi.Request{Operation: monitorapi.List, Query: query})
	if errors.Is(err, monitorapi.ErrNotRunning) {
		return nil, nil
	}
	return response.Reports, err
}

// unloggedReports are those of the running containers, and of those whose end waits for room on the disk.
func unloggedReports(query string) ([]record.Report, error) {
	reports, err := liveReports(query)
	for _, entry := range slices.Backward(audit.ReadBacklog(layout.AuditBacklog)) {
		if entry.Report != nil && monitorapi.Matches(entry.Report.Container, query) != monitorapi.NoMatch {
			reports = append(reports, *entry.Report)
		}
	}
	return reports, err
}

// lister returns the reports that match a query and are not in the log yet.
type lister func(query string) ([]record.Report, error)

func why(dir, text string, list lister) (record.Report, error) {
	report, err := findByName(dir, containerQuery{text: text}, list)
	if err == nil && report.ID == text {
		// The shim and the sandbox service ask so, and must not wait for the names of all other containers.
		if report.Name != "" {
			rename(&report.Container, map[string]string{text: enginenames.Known(dir).Name(text)})
		}
		return report, nil
	}
	names := presentNames(dir)
	switch query := askEngines(text, names); {
	case len(query.holders) > 0:
		report, err = findByName(dir, query, list)
		if errors.Is(err, ErrNoRecord) {
			const causes = "either hardened did not run it, or its entries have left the audit log"
			err = fmt.Errorf("%w: %.12s has that name now, and %s", err, query.holders[0], causes)
		}
	case errors.Is(err, ErrNoRecord) && text != "":
		report, err = findByPrefix(dir, query, list)
	case report.Verdict == record.MonitorLost:
		report, err = findByName(dir, containerQuery{text: report.ID}, list) // it may have ended under another name
	}
	if err == nil && wasCancelled(report) && (text == "" || text == record.BuildName) {
		return failedBeside(dir, report, list)
	}
	rename(&report.Container, names)
	return report, err
}

// findByName returns the newest report that a query matches in full.
func findByName(dir string, query containerQuery, list lister) (record.Report, error) {
	var inPod *record.Report
	for report, err := range reports(dir, query, false, list) {
		if err != nil {
			return record.Report{}, err
		}
		switch match := query.match(report.Container); {
		case query.text == "", match == monitorapi.Exactly:
			return report, nil
		// Of a pod's containers, the one without a name only holds its namespaces.
		case match == monitorapi.ByPod && (report.Name != "" || report.Verdict == record.Refused):
			return report, nil
		case match == monitorapi.ByPod && inPod == nil:
			inPod = &report
		}
	}
	if inPod == nil {
		return record.Report{}, noRecord(query.text)
	}
	return *inPod, nil
}

// findByPrefix returns the report on the one container, or the one pod, whose id or name a query is a part of.
func findByPrefix(dir string, query containerQuery, list lister) (record.Report, error) {
	var found string
	for report, err := range reports(dir, query, true, list) {
		if err != nil {
			return record.Report{}, err
		}
		switch meant := query.meant(report.Container); {
		case query.match(report.Container) == monitorapi.NoMatch:
		case found == "":
			found = meant
		case meant != found:
			return record.Report{}, ambiguous(query.text, found, meant)
		}
	}
	if found == "" {
		return record.Report{}, noRecord(query.text)
	}
	return findByName(dir, containerQuery{text: found}, list)
}

func noRecord(query string) error {
	if query == "" {
		return ErrNoRecord
	}
	return fmt.Errorf("%w %q", ErrNoRecord, query)
}

// ambiguous takes two ids or pods that a query may mean.
func ambiguous(query, one, other string) error {
	one, other = min(one, other), max(one, other)
	if strings.HasPrefix(one, query) && strings.HasPrefix(other, query) && !strings.Contains(one+other, "/") {
		return fmt.Errorf("%q begins the ids of 2 containers or more, such as %s and %s", query, one, other)
	}
	return fmt.Errorf("%q may mean %s or %s; give one of those", query, one, other)
}

// reports yields what is known of the containers that might match, the newest first.
func reports(dir string, query containerQuery, withPrefixes bool, list lister) iter.Seq2[record.Report, error] {
	search := query.search(withPrefixes)
	return func(yield func(record.Report, error) bool) {
		var live []record.Report
		for _, text := range append([]string{query.text}, query.holders...) {
			more, err := list(text)
			if err != nil {
				yield(record.Report{}, err)
				return
			}
			live = append(live, more...)
		}
		for line, err := range audit.Backward(dir, search.keys...) {
			if err != nil {
				yield(record.Report{}, err)
				return
			}
			if !hasClue(line, search.clues) {
				continue
			}
			entry, err := parseEntry(line)
			if err != nil || entry.Container == nil {
				continue
			}
			if report, ok := reportFrom(entry.Entry, live); ok && !yield(report, nil) {
				return
			}
		}
		for _, report := range live { // their creation may have left the log by now
			if !yield(report, nil) {
				return
			}
		}
	}
}

func reportFrom(entry record.Entry, live []record.Report) (record.Report, bool) {
	if entry.Event != record.EventCreate && entry.Report == nil {
		return record.Report{}, false
	}
	// A container that is running outranks whatever else has gone by its id.
	if i := slices.IndexFunc(live, func(r record.Report) bool { return r.ID == entry.Container.ID }); i >= 0 {
		return live[i], true
	}
	if entry.Report != nil {
		return *entry.Report, true
	}
	const reason = "the monitor died, or the node restarted, before it ended"
	report := record.NewReport(*entry.Container, record.MonitorLost, reason)
	report.Limits = entry.Limits
	report.Changes = entry.Changes
	return report, true
}
