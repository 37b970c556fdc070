package render

import (
	"hardened/hooks/record"
	"hardened/policy"
	"strings"
	"testing"
	"time"
)

func TestWhatLeftIsListedApartFromDenials(t *testing.T) {
	report := reportWith(record.Denial{Kind: record.DNSDenial, What: "bad.example", Count: 1})
	report.Egress = record.Egress{Unlisted: policy.UnlistedRecord, Reached: []record.Traffic{
		{Kind: record.TCP, Destination: "a.example:443", Connections: 2, SentBytes: 2048, ReceivedBytes: 3 << 20},
		{Kind: record.UDP, Destination: "b.example:7", Connections: 1, IsUnlisted: true, NeedsPrivate: true},
		{Kind: record.Lookup, Destination: "c.example", IsUnlisted: true},
		{Kind: record.FailedLookup, Destination: "d\x1b.example", IsUnlisted: true},
		{Kind: record.Inbound, Connections: 1, SentBytes: 5},
		{Kind: record.Further, Connections: 9, SentBytes: 1},
	}}
	const want = `Egress     not enforced: network.unlisted is "record", so what no rule lists is let through

Denied
  dns: bad.example, once

Unlisted, and let through
  udp: b.example:7 (at a private address), 1 connection, 0B sent, 0B received
  lookup: c.example
  lookup: d\x1b.example (not found)

Reached
  tcp: a.example:443, 2 connections, 2KiB sent, 3MiB received
  replies to inbound traffic, 1 connection, 5B sent, 0B received
  further destinations, 9 connections, 1B sent, 0B received

For a drop-in that allows what it reached and denies the rest, run: hardened learn --name NAME job
`
	if page := Report(report, false); !strings.HasSuffix(page, want) {
		t.Errorf("got:\n%s", page)
	}
	if page := Report(reportWith(), false); strings.Contains(page, "Egress") || strings.Contains(page, "learn") {
		t.Errorf("under deny, got:\n%s", page)
	}
}

func TestTheAnswersToARequestCanBePasted(t *testing.T) {
	until := time.Date(2026, 1, 31, 8, 1, 0, 0, time.Local)
	for destination, want := range map[string]string{
		"a.example:443":    "job a.example:443\n",
		"[2001:db8::1]:22": "job '[2001:db8::1]:22'\n",
		"--json:443":       "-- job --json:443\n",
		"a'; b":            `job 'a'\''; b'` + "\n",
	} {
		report := reportWith()
		report.Waiting = []record.Request{{Destination: destination, Until: until}}
		page := Report(report, false)
		for _, part := range []string{destination + ", held until 08:01:00", "allow " + want, "deny " + want} {
			if !strings.Contains(page, part) {
				t.Errorf("no %q in:\n%s", part, page)
			}
		}
	}
}

func TestEgressInTheAuditLog(t *testing.T) {
	until := time.Date(2026, 1, 31, 8, 1, 0, 0, time.Local)
	for want, entry := range map[string]record.Entry{
		"unlisted   -  tcp: a.example:443": {
			Event: record.EventUnlisted, Traffic: &record.Traffic{Kind: record.TCP, Destination: "a.example:443"},
		},
		"ask        -  a.example:443, held until 08:01:00": {
			Event: record.EventAsk, Request: &record.Request{Destination: "a.example:443", Until: until},
		},
		"end        -  exited; tcp: a.example:443 (1 connection, 7B sent, 0B received)": {
			Event: record.EventEnd, Report: &record.Report{
				Verdict: record.Exited, Reason: "exited",
				Egress: record.Egress{Reached: []record.Traffic{
					{Kind: record.TCP, Destination: "a.example:443", Connections: 1, SentBytes: 7},
					{Kind: record.Lookup, Destination: "b.example"},
				}},
			},
		},
	} {
		if _, got, _ := strings.Cut(Entry(entry), "  "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
