// Package webhook posts indicators and waiting requests to a server of the operator's.
// It never holds up the monitor.
package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"hardened/hooks/record"
	"hardened/policy"
	"net/http"
	"os"
	"time"
)

const (
	attempts   = 3
	firstPause = time.Second
)

var errQueueFull = errors.New("too many entries are waiting")

// Webhook sends one entry at a time.
type Webhook struct {
	settings func() policy.Monitor
	failed   func(error)
	client   *http.Client
	pause    time.Duration
	queue    queue
	// offered wakes the sender.
	offered chan struct{}
}

// message is what the server gets.
type message struct {
	Node string `json:"node"`
	record.Entry
}

// New returns a webhook that asks for its settings at each attempt.
// It calls failed, which must not wait, for each entry that it gives up on.
func New(settings func() policy.Monitor, failed func(error)) *Webhook {
	return &Webhook{
		settings: settings, failed: failed, client: newClient(policy.IsForbidden),
		pause: firstPause, offered: make(chan struct{}, 1),
	}
}

// Offer queues an entry if it is an indicator or a request. It never waits.
func (w *Webhook) Offer(entry record.Entry) {
	if entry.Event != record.EventIndicator && entry.Event != record.EventAsk {
		return
	}
	node, _ := os.Hostname()
	body, err := json.Marshal(message{node, entry})
	if err != nil {
		w.failed(err)
		return
	}
	if !w.queue.add(entry, body) {
		w.failed(errQueueFull)
	}
	select {
	case w.offered <- struct{}{}:
	default:
	}
}

// Run sends until the context ends, and then for at most the grace period what is still queued.
func (w *Webhook) Run(ctx context.Context, grace time.Duration) {
	sending, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, giveUp) })()
	defer w.client.CloseIdleConnections()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-w.offered:
			w.sendAll(sending)
		}
	}
	w.sendAll(sending)
}

func (w *Webhook) sendAll(ctx context.Context) {
	for body, ok := w.queue.take(); ok; body, ok = w.queue.take() {
		if err := w.deliver(ctx, body); err != nil {
			w.failed(err)
		}
	}
}

func (w *Webhook) deliver(ctx context.Context, body []byte) error {
	for attempt, pause := 1, w.pause; ; attempt, pause = attempt+1, 2*pause {
		settings := w.settings()
		if settings.Webhook == "" {
			return nil
		}
		mayRetry, err := post(ctx, w.client, settings, body)
		if !mayRetry || attempt == attempts {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
