// Package hooks reads what the monitor has recorded. The monitor itself
// is [hardened/hooks/monitor], and the formats are in [hardened/hooks/record].
package hooks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/audit"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/internal/monitorapi"
	"iter"
	"maps"
	"slices"
)

// ErrNoRecord means that no container in the records matches a query.
var ErrNoRecord = errors.New("there is no record of a container")

// Why returns the report on a container, whether it is running or long deleted. The query is
// an id, a unique prefix of one, a Docker name, "namespace/pod" or "namespace/pod/container".
// If several containers have had that name it means the newest, and the empty query
// means the one that was last created or ended.
func Why(query string) (record.Report, error) {
	report, err := why(layout.RecordsDir, query, unloggedReports)
	if err == nil && report.Reason == unwitnessed {
		return why(layout.RecordsDir, query, unloggedReports) // it may have been created while we looked
	}
	return report, err
}

const unwitnessed = "the monitor died, or the node restarted, before it ended"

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

func why(dir, query string, list func(string) ([]record.Report, error)) (record.Report, error) {
	live, err := list(query)
	if err != nil {
		return record.Report{}, err
	}
	var inPod *record.Report
	byPrefix := map[string]record.Report{}
	for report, err := range reports(dir, query, live) {
		if err != nil {
			return record.Report{}, err
		}
		switch match := monitorapi.Matches(report.Container, query); {
		// Of a pod's containers, the one without a name only holds its namespaces.
		case query == "", match == monitorapi.Exactly, match == monitorapi.ByPod && (report.Name != "" || report.Verdict == record.Refused):
			return report, nil
		case match == monitorapi.ByPod && inPod == nil:
			inPod = &report
		case match == monitorapi.ByPrefix && byPrefix[report.ID].ID == "":
			byPrefix[report.ID] = report
		}
	}
	switch ids := slices.Sorted(maps.Keys(byPrefix)); {
	case inPod != nil:
		return *inPod, nil
	case len(ids) == 1:
		return byPrefix[ids[0]], nil
	case len(ids) > 1:
		return record.Report{}, fmt.Errorf("%q begins the ids of %d containers, such as %s and %s", query, len(ids), ids[0], ids[1])
	case query == "":
		return record.Report{}, ErrNoRecord
	}
	return record.Report{}, fmt.Errorf("%w %q", ErrNoRecord, query)
}

// reports yields what is known of the containers that might match, the newest news first.
func reports(dir, query string, live []record.Report) iter.Seq2[record.Report, error] {
	clue := clueTo(query) // most lines can be passed over without parsing them
	return func(yield func(record.Report, error) bool) {
		for line, err := range audit.Backward(dir) {
			if err != nil {
				yield(record.Report{}, err)
				return
			}
			var entry record.Entry
			if !bytes.Contains(line, clue) || json.Unmarshal(line, &entry) != nil || entry.Container == nil {
				continue
			}
			if report, ok := reportFrom(entry, live); ok && !yield(report, nil) {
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
	report := record.NewReport(*entry.Container, record.MonitorLost, unwitnessed)
	report.Limits, report.Changes = entry.Limits, entry.Changes
	return report, true
}
