// Package node describes all of the node's hardened containers, whoever started them, and answers their requests.
package node

import (
	"cmp"
	"context"
	"errors"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"slices"
	"sync"
	"time"
)

// freshFor is how long one reading serves all who ask.
const freshFor = 500 * time.Millisecond

// State is the node at one moment.
type State struct {
	IsMonitorRunning bool `json:"monitor_running"`
	// Containers are those that are running and those that have lately ended, the newest first.
	Containers []record.Report `json:"containers"`
	// Timeline has the newest event first.
	Timeline []Event `json:"timeline"`
	// Audit is nil until the first check has ended.
	Audit *Audit `json:"audit,omitempty"`
}

// Observer reads the node only when it is asked. Its zero value is ready, and safe for concurrent use.
type Observer struct {
	mu      sync.Mutex
	state   State
	read    time.Time
	auditor auditor
}

// State starts no monitor.
func (o *Observer) State(ctx context.Context) (State, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.read) > freshFor {
		state, err := readState(ctx)
		if err != nil {
			return State{}, err
		}
		state.Audit = o.auditor.latest()
		o.state = state
		o.read = time.Now()
	}
	return o.state, nil
}

// readState does without [hooks.Status], which reads a day of the log each time.
func readState(ctx context.Context) (State, error) {
	// The running ones come first: one that ends meanwhile is then listed twice, and not missed.
	live, isMonitorRunning, err := readLive("")
	if err != nil {
		return State{}, err
	}
	state := State{IsMonitorRunning: isMonitorRunning, Timeline: []Event{}}
	var ended []record.Report
	for entry, err := range hooks.Audit(ctx, hooks.AuditQuery{Events: shownEvents, Last: timelineLength}) {
		if errors.Is(err, hooks.ErrDamagedEntry) {
			continue // the auditor reports it
		} else if err != nil {
			return State{}, err
		}
		state.Timeline = append(state.Timeline, eventOf(entry.Entry))
		if entry.Report != nil {
			ended = append(ended, *entry.Report)
		}
	}
	slices.Reverse(state.Timeline)
	state.Containers = merge(ended, live)
	return state, nil
}

// readLive lists the running containers that a query matches, or all of them if it is empty.
func readLive(query string) (_ []record.Report, isMonitorRunning bool, _ error) {
	response, err := monitorapi.Call(monitorapi.Request{Operation: monitorapi.List, Query: query})
	if errors.Is(err, monitorapi.ErrNotRunning) {
		return nil, false, nil
	}
	return response.Reports, true, err
}

// merge keeps one report for each life of a container, and prefers that of its end.
func merge(ended, live []record.Report) []record.Report {
	byLife := func(a, b record.Report) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID)) }
	reports := append(append([]record.Report{}, ended...), live...)
	slices.SortStableFunc(reports, byLife)
	reports = slices.CompactFunc(reports, func(a, b record.Report) bool { return byLife(a, b) == 0 })
	for i := range reports {
		reports[i].Changes, reports[i].Behaviour = nil, nil // they are long, and `hardened why` has them
	}
	return reports
}
