package live

import (
	"fmt"
	"hardened/hooks/internal/assess"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
)

const (
	// A container's denials and indicators are bounded by their own lists. Its execs, updates and refusals are not,
	// and must not push the records of others out of the log.
	routineBurst    = 1000
	routineInterval = 10 * time.Second
	// maxWaiting bounds the entries that wait for a stalled log. Past it, only the container's kill, its ending
	// and the entries for which a request waits are queued.
	maxWaiting = 4096
)

// Log is the audit log. An entry that the disk does not take fails Append, and waits after Queue and Note.
type Log interface {
	Append(record.Entry) error
	Queue(record.Entry) error
	Note(record.Entry) error
}

// Note writes an entry for what has happened already, and so cannot be refused.
func Note(log Log, entry record.Entry) {
	if err := log.Note(entry); err != nil {
		logrus.WithField("event", entry.Event).WithField("container", entry.Container).Error(err)
	}
}

func (s *State) note(entry record.Entry) error {
	entry.Container = &s.state.Container
	Note(s.log, entry)
	return nil
}

// Record queues entries.
func (s *State) Record(entries ...record.Entry) {
	for _, entry := range entries {
		s.offer(func() { _ = s.note(entry) })
	}
}

// RecordRoutine queues an entry of a kind that the container can cause without end.
func (s *State) RecordRoutine(entry record.Entry) {
	s.offer(func() { _ = s.writeRoutine(entry, s.note) })
}

func (s *State) offer(write func()) {
	if s.entries.len() < maxWaiting {
		s.entries.add("", write)
	} else {
		s.skipped.Add(1)
	}
}

// writeRoutine passes an entry on, with how many were left out before it, or else leaves it out.
// One that cannot be written costs nothing.
func (s *State) writeRoutine(entry record.Entry, write func(record.Entry) error) error {
	if s.routine.Tokens() < 1 {
		s.skipped.Add(1)
		return nil
	}
	skipped := s.skipped.Load()
	entry.Note = strings.Trim(entry.Note+"; "+skippedNote(skipped), "; ")
	if err := write(entry); err != nil {
		return err
	}
	s.routine.Allow()
	s.skipped.Add(-skipped)
	return nil
}

func skippedNote(skipped int64) string {
	if skipped == 0 {
		return ""
	}
	return fmt.Sprintf("%d routine entries of this container before this one are left out", skipped)
}

// inOrder runs a function after the entries that wait, and before any later one.
func (s *State) inOrder(write func() error) error {
	result := make(chan error, 1)
	s.entries.add("", func() { result <- write() })
	return <-result
}

// Append returns once an entry is in the log, or cannot be.
func (s *State) Append(entry record.Entry) error {
	entry.Container = &s.state.Container
	return s.inOrder(func() error { return s.log.Append(entry) })
}

// Step checks a step in the container's life, records it, and then makes its change. After an error the runtime does
// not go ahead. Steps run in the queue, so none is checked before the last has made its change. The check may be nil.
func (s *State) Step(request monitorapi.Request, check func(*assess.State) error, change func(*assess.State)) error {
	defer s.Flush()
	return s.inOrder(func() error {
		var err error
		isRunning := s.IfRunning(func(state *assess.State) {
			if check != nil {
				err = check(state)
			}
		})
		if isRunning && err == nil {
			err = s.writeStep(request)
		}
		if !isRunning || err == nil && !s.Decide(change) {
			return monitorapi.ErrUnknownContainer
		}
		return err
	})
}

// writeStep needs the disk for a step that runs a program. The entry of any other may wait for it.
func (s *State) writeStep(request monitorapi.Request) error {
	entry := record.Entry{
		Event: record.Event(request.Operation), Container: &s.state.Container,
		Program: request.Program, Scope: request.Scope, Limits: request.Limits, Changes: request.Changes,
	}
	switch request.Operation {
	case monitorapi.Start:
		return s.log.Append(entry)
	case monitorapi.Exec:
		return s.writeRoutine(entry, s.log.Append)
	default:
		return s.writeRoutine(entry, s.log.Queue)
	}
}
