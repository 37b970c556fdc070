package webhook

import (
	"hardened/hooks/record"
	"slices"
	"sync"
)

// queueLength is for each event, so that requests never take the room of indicators.
const queueLength = 256

// queue has containers take turns, so that one's flood neither delays nor displaces another's entries.
type queue struct {
	mu sync.Mutex
	// lines are in the order of their turns. None is empty.
	lines []*line
}

// line holds one container's entries of one event, the oldest first.
type line struct {
	container string
	event     record.Event
	entries   [][]byte
}

// add reports whether there was room. If there was not, the longest line has lost its newest entry.
func (q *queue) add(entry record.Entry, body []byte) (hadRoom bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	own := q.lineOf(entry)
	own.entries = append(own.entries, body)
	longest := own
	total := 0
	for _, l := range q.lines {
		if l.event != entry.Event {
			continue
		}
		total += len(l.entries)
		if len(l.entries) > len(longest.entries) {
			longest = l
		}
	}
	if total <= queueLength {
		return true
	}
	longest.entries = longest.entries[:len(longest.entries)-1]
	q.lines = slices.DeleteFunc(q.lines, func(l *line) bool { return len(l.entries) == 0 })
	return false
}

func (q *queue) lineOf(entry record.Entry) *line {
	var container string
	if entry.Container != nil {
		container = entry.Container.ID
	}
	for _, l := range q.lines {
		if l.container == container && l.event == entry.Event {
			return l
		}
	}
	added := &line{container: container, event: entry.Event}
	q.lines = append(q.lines, added)
	return added
}

// take returns the next body, if there is one.
func (q *queue) take() (body []byte, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.lines) == 0 {
		return nil, false
	}
	first := q.lines[0]
	q.lines = q.lines[1:]
	body = first.entries[0]
	first.entries = first.entries[1:]
	if len(first.entries) > 0 {
		q.lines = append(q.lines, first)
	}
	return body, true
}
