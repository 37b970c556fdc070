// Package webhook posts indicators to a server of the operator's, without ever holding up the monitor.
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
	queueLength = 256
	attempts    = 3
	firstPause  = time.Second
)

var errQueueFull = errors.New("too many indicators are waiting")

// Webhook sends one indicator at a time, in the order of the audit log.
type Webhook struct {
	settings func() policy.Monitor
	failed   func(error)
	client   *http.Client
	pause    time.Duration
	queue    chan []byte
}

// message is what the server gets.
type message struct {
	Node string `json:"node"`
	record.Entry
}

// New returns a webhook that asks for its settings at each attempt.
// It calls failed, which must not wait, for each indicator that it gives up on.
func New(settings func() policy.Monitor, failed func(error)) *Webhook {
	return &Webhook{
		settings: settings, failed: failed, client: newClient(policy.IsForbidden),
		pause: firstPause, queue: make(chan []byte, queueLength),
	}
}

// Offer queues an entry if it is an indicator. It never waits.
func (w *Webhook) Offer(entry record.Entry) {
	if entry.Event != record.EventIndicator {
		return
	}
	node, _ := os.Hostname()
	body, err := json.Marshal(message{node, entry})
	if err != nil {
		w.failed(err)
		return
	}
	select {
	case w.queue <- body:
	default:
		w.failed(errQueueFull)
	}
}

// Run sends until the context ends, and then for at most the grace period what is still queued.
func (w *Webhook) Run(ctx context.Context, grace time.Duration) {
	sending, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, giveUp) })()
	defer w.client.CloseIdleConnections()
	for ctx.Err() == nil || len(w.queue) > 0 {
		select {
		case <-ctx.Done():
		case body := <-w.queue:
			if err := w.deliver(sending, body); err != nil {
				w.failed(err)
			}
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
