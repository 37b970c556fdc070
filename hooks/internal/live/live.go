// Package live holds a running container's [assess.State] behind one lock, and carries out what that decides.
//
// The lock is never held over I/O. Items for the keeper and entries for the audit log wait in two queues, each
// bounded and in order, so that neither can hold up the other, or a kill.
package live

import (
	"encoding/json"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/throttle"
	"hardened/hooks/record"
	"hardened/policy"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// SaveTimeout is how long a kill waits for the keeper to have its reason.
const SaveTimeout = 50 * time.Millisecond

// Host is where the container runs.
type Host interface {
	// Now reads the clock of the kernel's observations.
	Now() time.Duration
	// Kill kills every process of the container.
	Kill() error
}

// Store is the container's part of the keeper.
type Store interface {
	Put(name string, value any, fds ...int)
}

// State is one container's. The functions that its methods take run under the lock, and so must do no I/O.
// They may call Save, Record, RecordRoutine and End, which only queue.
type State struct {
	// Throttle follows the limit on CPU in the state.
	Throttle *throttle.Throttle

	host           Host
	store          Store
	log            Log
	saves, entries queue
	routine        *rate.Limiter
	// skipped counts the entries that were left out since the last routine one.
	skipped atomic.Int64

	mu       sync.Mutex
	state    *assess.State
	isKilled bool
	isOver   bool
}

// New takes a state over.
func New(state *assess.State, host Host, store Store, log Log) *State {
	s := &State{state: state, host: host, store: store, log: log}
	s.routine = rate.NewLimiter(rate.Every(routineInterval), routineBurst)
	s.Throttle = throttle.New(state.Limits.MilliCPUs)
	s.saves.throttle, s.entries.throttle = s.Throttle, s.Throttle
	return s
}

// Limits returns the container's limits as they are now.
func (s *State) Limits() policy.Limits {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Limits
}

// Locked calls a function, unless the container's ending is settled. The next review acts on what it changes.
func (s *State) Locked(use func(*assess.State)) (isLive bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isOver {
		isLive = true
		use(s.state)
	}
	return isLive
}

// IfRunning is Locked for a container that has not been killed either.
func (s *State) IfRunning(use func(*assess.State)) (isRunning bool) {
	s.Locked(func(state *assess.State) {
		isRunning = !s.isKilled
		if isRunning {
			use(state)
		}
	})
	return isRunning
}

// Decide makes a change, reviews the state, and kills the container if it must now die.
// It waits for neither the audit log, the keeper nor the kill.
func (s *State) Decide(change func(*assess.State)) (runsOn bool) {
	s.Locked(func(state *assess.State) {
		change(state)
		s.Throttle.SetLimit(state.Limits.MilliCPUs)
		effects := state.Review(s.host.Now())
		s.Save(effects.Save...)
		s.Record(effects.Entries...)
		if effects.Kill != "" && !s.isKilled {
			s.startKill(effects.Kill)
		}
		runsOn = !s.isKilled
	})
	return runsOn
}

// Apply is Decide for a caller that is about to answer someone. It returns once the effects are on record.
func (s *State) Apply(change func(*assess.State)) (runsOn bool) {
	defer s.Flush()
	return s.Decide(change)
}

// startKill is for whoever holds the lock. It queues the kill's entry at once, which so comes before the ending's.
func (s *State) startKill(reason string) {
	s.isKilled = true
	saved := s.saves.flushed()
	outcome := make(chan string, 1)
	go func() {
		select { // the next monitor could not always find the reason again
		case <-saved:
		case <-time.After(SaveTimeout):
		}
		if err := s.host.Kill(); err != nil {
			reason += "; the kill failed: " + err.Error()
			s.Locked(func(*assess.State) { s.isKilled = false }) // the next review tries again
		}
		outcome <- reason
	}()
	s.entries.add("", func() { _ = s.note(record.Entry{Event: record.EventKill, Note: <-outcome}) })
}

// Save queues items for the keeper. Only the newest of each name waits.
func (s *State) Save(items ...assess.Item) {
	for _, item := range items {
		content, err := json.Marshal(item.Value) // now, since the value may share its parts with the state
		if err != nil {
			panic(err) // only a type can be at fault
		}
		s.saves.add(item.Name, func() { s.store.Put(item.Name, json.RawMessage(content)) })
	}
}

// Flush waits until the keeper and the audit log have all that has been queued so far.
func (s *State) Flush() {
	saved, written := s.saves.flushed(), s.entries.flushed()
	<-saved
	<-written
}

// End is for whoever holds the lock. It settles the ending, and has a function write its entry after all the others.
func (s *State) End(report record.Report, write func(record.Entry)) {
	s.isOver = true
	s.entries.add("", func() {
		note := skippedNote(s.skipped.Load())
		write(record.Entry{Event: record.EventEnd, Container: &s.state.Container, Report: &report, Note: note})
	})
}

// Freeze is for a process that is about to exit. It empties the queues, and keeps the lock so that they stay empty.
func (s *State) Freeze() {
	s.mu.Lock()
	for s.entries.len() > 0 {
		s.mu.Unlock()
		s.Flush()
		s.mu.Lock()
	}
	if !s.isOver {
		s.Save(s.state.Unsaved()...)
	}
	<-s.saves.flushed() // not the entries: a step that has been queued since would wait for the lock
}
