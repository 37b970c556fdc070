package main

import (
	"hardened/hooks/record"
	"hardened/internal/node/render"
	"hardened/policy"
	"strings"
	"testing"
	"time"
)

func TestAnEntryIsOnePlainLine(t *testing.T) {
	job := &record.Container{ID: "5d1f0c7be2a9ffff", Name: "job", Profile: "judge"}
	for want, entry := range map[string]record.Entry{
		"create     job (5d1f0c7be2a9)  sh, under the profile judge": {
			Event: record.EventCreate, Container: job, Program: "sh",
		},
		"start      job (5d1f0c7be2a9)": {
			Event: record.EventStart, Container: job,
		},
		`exec       a\nb  \x1b[2J\u202e`: {
			Event: record.EventExec, Container: &record.Container{ID: "a\nb"}, Program: "\x1b[2J\u202e",
		},
		"update     -  memory 1GiB, cpus 0.5, tasks 99": {
			Event: record.EventUpdate, Limits: &policy.Limits{Memory: 1 << 30, MilliCPUs: 500, Tasks: 99},
		},
		"denial     -  dns: example.com": {
			Event: record.EventDenial, Denial: &record.Denial{Kind: record.DNSDenial, What: "example.com"},
		},
		"indicator  -  timing_attack (medium): cachestat": {
			Event:     record.EventIndicator,
			Indicator: &record.Indicator{Pattern: "timing_attack", Severity: "medium", Evidence: "cachestat"},
		},
		"end        -  exited with code 0": {
			Event: record.EventEnd, Report: &record.Report{Verdict: record.Exited, Reason: "exited with code 0"},
		},
		"end        -  timeout: ran for 10s": {
			Event: record.EventEnd, Report: &record.Report{Verdict: record.Timeout, Reason: "ran for 10s"},
		},
		"later      -  of a later release": {
			Event: "later", Note: "of a later release",
		},
	} {
		if _, got, _ := strings.Cut(render.Entry(entry), "  "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSinceIsAnAgeOrAMoment(t *testing.T) {
	now := time.Date(2026, 1, 31, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, age := range map[string]time.Duration{
		"now": 0, "10m": 10 * time.Minute, "2026-01-31": 12 * time.Hour, "2026-01-31 08:00": 4 * time.Hour,
		"2026-01-31T08:00:00Z": 3 * time.Hour,
	} {
		if got, err := parseSince(text, now); err != nil || now.Sub(got) != age {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestAWrongAuditOptionSaysWhatIsRight(t *testing.T) {
	for line, want := range map[string]string{
		"--event kill,kil":      `unknown event "kil" (valid: create start`,
		"--severity grave":      `unknown severity "grave" (valid: low,`,
		"--since yesterday":     "such as 10m",
		"-n 0":                  "1 or more",
		"--container=":          "--container is empty",
		"job":                   "--container NAME",
		"--head 1:a":            "--head goes only with verify",
		"verify -f":             "--follow does not go with verify",
		"verify --head 1:a":     "is not a head",
		"verify --heads app.go": `no line of app.go has "audit head`,
	} {
		if _, err := answer(strings.Fields("audit " + line)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
