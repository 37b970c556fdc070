package webhook

import (
	"fmt"
	"hardened/hooks/record"
	"slices"
	"testing"
	"time"
)

func entryOf(container string, event record.Event, number int) (_ record.Entry, body []byte) {
	return record.Entry{Event: event, Container: &record.Container{ID: container}}, fmt.Append(nil, container, number)
}

func drain(q *queue) (order []string) {
	for body, ok := q.take(); ok; body, ok = q.take() {
		order = append(order, string(body))
	}
	return order
}

func TestAFloodNeitherDisplacesNorDelaysAnothersRequest(t *testing.T) {
	var q queue
	for i := range 2 * queueLength {
		if hadRoom := q.add(entryOf("flood", record.EventAsk, i)); hadRoom != (i < queueLength) {
			t.Fatalf("entry %d had room: %v", i, hadRoom)
		}
	}
	q.add(entryOf("quiet", record.EventAsk, 0))
	order := drain(&q)
	if len(order) != queueLength || !slices.Equal(order[:4], []string{"flood0", "quiet0", "flood1", "flood2"}) {
		t.Error(order)
	}
}

func TestRequestsLeaveRoomForIndicators(t *testing.T) {
	var q queue
	for i := range queueLength + 1 {
		q.add(entryOf(fmt.Sprint(i, "-"), record.EventAsk, 0))
	}
	hadRoom := q.add(entryOf("attacker", record.EventIndicator, 0))
	if order := drain(&q); !hadRoom || len(order) != queueLength+1 || !slices.Contains(order, "attacker0") {
		t.Error(hadRoom, order)
	}
}

func TestRequestsAreSentAndUnlistedDestinationsAreNot(t *testing.T) {
	got := newTrial(t, 200).send(time.Minute,
		record.Entry{Event: record.EventAsk}, record.Entry{Event: record.EventUnlisted})
	if got != "1 []" {
		t.Error(got)
	}
}
