package live

import (
	"encoding/json"
	"hardened/hooks/internal/assess"
	"hardened/hooks/record"
	"hardened/policy"
	"testing"
	"testing/synctest"
	"time"
)

// slow is a host, a keeper and a log, of which each write takes a second.
type slow struct {
	Log
	entries int
	items   map[string]json.RawMessage
}

func (*slow) Now() time.Duration { return time.Millisecond }
func (*slow) Kill() error        { return nil }

func (s *slow) Put(name string, value any, _ ...int) {
	time.Sleep(time.Second)
	s.items[name] = value.(json.RawMessage)
}

func (s *slow) Note(record.Entry) error {
	time.Sleep(time.Second)
	s.entries++
	return nil
}

func TestTheNextMonitorGetsAllThatWasQueuedAtAFreeze(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		newState := func() *assess.State {
			return assess.New(record.Container{}, new(policy.Profile), policy.Limits{}, nil)
		}
		sink := &slow{items: map[string]json.RawMessage{}}
		s := New(newState(), sink, sink, sink)
		for range 3 { // only the first is saved at once
			s.Decide(func(state *assess.State) { state.RefusedExec(sink.Now(), policy.Refusal{What: "an exec"}) })
		}
		s.Freeze()

		next := newState()
		next.Restore(func(name string, value any) { _ = json.Unmarshal(sink.items[name], value) })
		if denials := next.Report(0).Denials; sink.entries == 0 || len(denials) != 1 || denials[0].Count != 3 {
			t.Errorf("%d entries, and %+v", sink.entries, denials)
		}
	})
}
