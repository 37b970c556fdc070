package shim

import (
	"context"
	"sync"

	"github.com/containerd/containerd/v2/core/events"
	"github.com/sirupsen/logrus"
)

// eventQueue sends containerd its events in order, and keeps no caller waiting for that.
type eventQueue struct {
	ctx       context.Context
	publisher events.Publisher

	mu sync.Mutex
	// last closes once the newest event has been sent.
	last chan struct{}
}

func newEvents(ctx context.Context, publisher events.Publisher) *eventQueue {
	q := &eventQueue{ctx: ctx, publisher: publisher, last: make(chan struct{})}
	close(q.last)
	return q
}

// send returns a channel that closes once containerd has the event, or has failed to take it.
func (q *eventQueue) send(topic string, event events.Event) <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	previous, sent := q.last, make(chan struct{})
	q.last = sent
	go func() {
		defer close(sent)
		<-previous
		if err := q.publisher.Publish(q.ctx, "/tasks/"+topic, event); err != nil {
			logrus.Warnf("the event %s will be sent again: %v", topic, err)
		}
	}()
	return sent
}

func (q *eventQueue) flush() {
	q.mu.Lock()
	last := q.last
	q.mu.Unlock()
	<-last
}
