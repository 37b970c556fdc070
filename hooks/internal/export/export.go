// Package export looks after the audit log's files, and passes its entries on to the metrics, the webhook and the
// system log, all as the node's config says. None of that can fail the monitor or make it wait.
package export

import (
	"context"
	"hardened/hooks/internal/audit"
	"hardened/hooks/internal/export/metrics"
	"hardened/hooks/internal/export/systemlog"
	"hardened/hooks/internal/export/webhook"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/internal/node/rootfile"
	"hardened/internal/node/unenforced"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	settingsInterval = time.Second
	headInterval     = 10 * time.Second
	// webhookGrace is how long a stopping monitor waits for the webhook. No container starts meanwhile.
	webhookGrace = 2 * time.Second
)

// Node is what the exports need of the monitor.
type Node interface {
	Reports(query string) []record.Report
	Warn(text string)
}

// Start must come before the first entry, which could otherwise retire files that the config keeps.
func Start(log *audit.Log, node Node) (stop func()) {
	config := newSettings(node.Warn)
	stopMaintaining := maintainAudit(log, config, node.Warn)
	running := func() []record.Report { return node.Reports("") }
	counts := metrics.New(running, rootfile.ConfigMistakes(layout.ConfigFile, true),
		unenforced.Profiles(layout.ConfigFile, true))
	seldom := rate.Sometimes{Interval: time.Minute}
	var warners sync.WaitGroup
	alerts := webhook.New(config.current, func(err error) {
		counts.CountWebhookFailure()
		// Apart, since the caller may hold the audit log's lock.
		seldom.Do(func() {
			warners.Go(func() { node.Warn("an entry did not reach the webhook: " + err.Error()) })
		})
	})
	log.Tap(func(entry record.Entry) {
		counts.Count(entry)
		alerts.Offer(entry)
	})

	// The last head is announced after all else that may add an entry has ended.
	stopAnnouncing := inBackground(func(ctx context.Context) {
		systemlog.Announce(ctx, systemlog.Socket, headInterval, log.Sync)
	})
	stopServing := inBackground(func(ctx context.Context) { serveMetrics(ctx, counts, config, node.Warn) })
	stopAlerting := inBackground(func(ctx context.Context) { alerts.Run(ctx, webhookGrace) })
	return func() {
		stopServing()
		stopAlerting()
		warners.Wait()
		stopAnnouncing()
		stopMaintaining()
	}
}

// inBackground returns a function that ends the job's context and waits for the job.
func inBackground(job func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { job(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// serveMetrics follows the config, and keeps trying an address that is taken.
func serveMetrics(ctx context.Context, counts *metrics.Metrics, config *settings, warn func(string)) {
	server := metrics.Server{Metrics: counts}
	defer server.Close()
	failure := warning{warn: warn}
	for isRunning := true; isRunning; isRunning = awaitInterval(ctx) {
		failure.about("the metrics are not served", server.MoveTo(config.current().Metrics))
	}
}
