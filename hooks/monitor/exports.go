package monitor

import (
	"context"
	"hardened/hooks/internal/export/metrics"
	"hardened/hooks/internal/export/systemlog"
	"hardened/hooks/internal/export/webhook"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"hardened/internal/node/rootfile"
	"hardened/internal/plaintext"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/time/rate"
)

const (
	settingsInterval = time.Second
	headInterval     = 10 * time.Second
	// webhookGrace is how long a stopping monitor waits for the webhook. No container starts meanwhile.
	webhookGrace = 2 * time.Second
)

// startExports passes what the audit log is told on to the metrics, the webhook and the system log.
// None of them can fail the monitor or make it wait.
func (m *monitor) startExports(config *settings) (stop func()) {
	counts := metrics.New(func() []record.Report { return m.list("") })
	counts.FollowConfig(rootfile.ConfigMistakes(layout.ConfigFile, true))
	warnings := rate.Sometimes{Interval: time.Minute}
	var complaining sync.WaitGroup
	alerts := webhook.New(config.current, func(err error) {
		counts.CountWebhookFailure()
		// Apart, since the caller may hold the audit log's lock.
		warnings.Do(func() {
			complaining.Go(func() { m.complain("an indicator did not reach the webhook: " + err.Error()) })
		})
	})
	m.audit.Tap(func(entry record.Entry) {
		counts.Count(entry)
		alerts.Offer(entry)
	})

	// The last head is announced after all else that may add an entry has ended.
	stopAnnouncing := inBackground(func(ctx context.Context) { systemlog.Announce(ctx, systemlog.Socket, headInterval, m.audit.Sync) })
	stopServing := inBackground(func(ctx context.Context) { m.serveMetrics(ctx, counts, config) })
	stopAlerting := inBackground(func(ctx context.Context) { alerts.Run(ctx, webhookGrace) })
	return func() {
		stopServing()
		stopAlerting()
		complaining.Wait()
		stopAnnouncing()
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
func (m *monitor) serveMetrics(ctx context.Context, counts *metrics.Metrics, config *settings) {
	server, trouble := metrics.Server{Metrics: counts}, complaint{tell: m.complain}
	defer server.Close()
	for {
		trouble.about("the metrics are not served", server.MoveTo(config.current().Metrics))
		select {
		case <-ctx.Done():
			return
		case <-time.After(settingsInterval):
		}
	}
}

// complain also writes to the audit log, since an export that has gone quiet is a gap in the node's records.
func (m *monitor) complain(text string) {
	text = plaintext.Clip(text, monitorapi.MaxText)
	logrus.Warn(text)
	m.record(record.Entry{Event: record.EventMonitor, Note: text})
}
