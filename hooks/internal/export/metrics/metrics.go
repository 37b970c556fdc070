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
}

// New returns metrics that ask for the running containers at each scrape.
func New(running func() []record.Report) *Metrics {
	registry := prometheus.NewRegistry()
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		vector := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
		registry.MustRegister(vector)
		return vector
	}
	containers := prometheus.NewDesc("hardened_containers", "Running containers.", []string{"profile", "risk"}, nil)
	registry.MustRegister(census{containers, running})
	return &Metrics{
		registry:   registry,
		verdicts:   counter("hardened_verdicts_total", "Containers that ended or were refused.", "verdict"),
		denials:    counter("hardened_denials_total", "Denials. A container's repeats of one count once.", "kind"),
		indicators: counter("hardened_indicators_total", "Signs of an attack.", "pattern", "severity"),
		refusals:   counter("hardened_refusals_total", "Refused creates, execs and updates.").WithLabelValues(),
		kills:      counter("hardened_kills_total", "Kills by the monitor.").WithLabelValues(),
		webhookFailures: counter("hardened_webhook_failures_total",
			"Indicators that never reached the webhook.").WithLabelValues(),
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
	}
}

// FollowConfig adds a gauge that asks for the config's mistakes at each scrape.
func (m *Metrics) FollowConfig(mistakes func() []policy.Mistake) {
	options := prometheus.GaugeOpts{Name: "hardened_config_mistakes", Help: "Mistakes that the config has now."}
	m.registry.MustRegister(prometheus.NewGaugeFunc(options, func() float64 { return float64(len(mistakes())) }))
}

// CountWebhookFailure counts an indicator that was given up on.
func (m *Metrics) CountWebhookFailure() { m.webhookFailures.Inc() }

// census counts the running containers.
type census struct {
	description *prometheus.Desc
	running     func() []record.Report
}

func (c census) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- c.description }

func (c census) Collect(metrics chan<- prometheus.Metric) {
	counts := map[[2]string]float64{}
	for _, report := range c.running() {
		counts[[2]string{report.Profile, string(report.Risk)}]++
	}
	for labels, count := range counts {
		metrics <- prometheus.MustNewConstMetric(c.description, prometheus.GaugeValue, count, labels[:]...)
	}
}
