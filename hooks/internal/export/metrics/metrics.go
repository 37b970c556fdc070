// Package metrics counts what the monitor records, for Prometheus.
// No label's value is a container's own text, so no container can multiply the series.
package metrics

import (
	"hardened/hooks/record"
	"hardened/policy"

	"github.com/prometheus/client_golang/prometheus"
)

// Metrics count from the monitor's start, whether or not they are served.
type Metrics struct {
	registry                         *prometheus.Registry
	verdicts, denials, indicators    *prometheus.CounterVec
	refusals, kills, webhookFailures prometheus.Counter
	unlisted, requests               prometheus.Counter
}

// New returns metrics that ask for the running containers, the config's mistakes and the profiles that do not
// enforce egress at each scrape.
func New(running func() []record.Report, mistakes func() []policy.Mistake, unenforced func() []string) *Metrics {
	registry := prometheus.NewRegistry()
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		vector := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
		registry.MustRegister(vector)
		return vector
	}
	gauge := func(name, help string, count func() int) {
		value := func() float64 { return float64(count()) }
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value))
	}
	gauge("hardened_config_mistakes", "Mistakes that the config has now.", func() int { return len(mistakes()) })
	gauge("hardened_egress_unenforced_profiles", "Profiles that let unlisted destinations through.",
		func() int { return len(unenforced()) })
	registry.MustRegister(countContainers(running))
	return &Metrics{
		registry:   registry,
		verdicts:   counter("hardened_verdicts_total", "Containers that ended or were refused.", "verdict"),
		denials:    counter("hardened_denials_total", "Denials. A container's repeats of one count once.", "kind"),
		indicators: counter("hardened_indicators_total", "Signs of an attack.", "pattern", "severity"),
		refusals:   counter("hardened_refusals_total", "Refused creates, execs and updates.").WithLabelValues(),
		kills:      counter("hardened_kills_total", "Kills by the monitor.").WithLabelValues(),
		webhookFailures: counter("hardened_webhook_failures_total",
			"Indicators and requests that never reached the webhook.").WithLabelValues(),
		unlisted: counter("hardened_egress_unlisted_total",
			"Unlisted destinations that were let through. A container's repeats of one count once.").WithLabelValues(),
		requests: counter("hardened_egress_requests_total", "Requests for the operator's answer.").WithLabelValues(),
	}
}

// Count takes in an entry of the audit log.
func (m *Metrics) Count(entry record.Entry) {
	if entry.Report != nil {
		m.verdicts.WithLabelValues(string(entry.Report.Verdict)).Inc()
	}
	switch {
	case entry.Event == record.EventDenial && entry.Denial != nil:
		m.denials.WithLabelValues(string(entry.Denial.Kind)).Inc()
	case entry.Event == record.EventIndicator && entry.Indicator != nil:
		m.indicators.WithLabelValues(entry.Indicator.Pattern, entry.Indicator.Severity).Inc()
	case entry.Event == record.EventRefusal:
		m.refusals.Inc()
	case entry.Event == record.EventKill:
		m.kills.Inc()
	case entry.Event == record.EventUnlisted:
		m.unlisted.Inc()
	case entry.Event == record.EventAsk:
		m.requests.Inc()
	}
}

// CountWebhookFailure counts an entry that was given up on.
func (m *Metrics) CountWebhookFailure() { m.webhookFailures.Inc() }

func countContainers(running func() []record.Report) prometheus.CollectorFunc {
	options := prometheus.GaugeOpts{Name: "hardened_containers", Help: "Running containers."}
	gauge := func(name, help string) prometheus.Gauge {
		return prometheus.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	return func(metrics chan<- prometheus.Metric) {
		counts := prometheus.NewGaugeVec(options, []string{"profile", "risk"})
		unenforced := gauge("hardened_egress_unenforced_containers",
			"Running containers whose unlisted destinations are let through.")
		waiting := gauge("hardened_egress_waiting_requests", "Requests that wait for the operator's answer.")
		for _, report := range running() {
			counts.WithLabelValues(report.Profile, string(report.Risk)).Inc()
			waiting.Add(float64(len(report.Waiting)))
			if report.Unlisted == policy.UnlistedRecord {
				unenforced.Inc()
			}
		}
		counts.Collect(metrics)
		unenforced.Collect(metrics)
		waiting.Collect(metrics)
	}
}
