package hooks

import (
	"context"
	"fmt"
	"hardened/hooks/internal/audit"
	"hardened/hooks/record"
	"maps"
	"os"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sampleLog has six entries. The time that it returns is after the third.
func sampleLog(t *testing.T) (dir string, log *audit.Log, midway time.Time) {
	t.Helper()
	dir = t.TempDir()
	log, err := audit.Open(dir)
	must(t, err)
	t.Cleanup(func() { _ = log.Close() })
	other := &record.Container{ID: "db01"}
	named := &record.Container{ID: "aa02", Name: "db"}
	inPod := &record.Container{ID: "aa03", Name: "app", Pod: "team/web"}
	for i, entry := range []record.Entry{
		{Event: record.EventCreate, Container: other},
		{
			Event: record.EventIndicator, Container: named,
			Indicator: &record.Indicator{Severity: record.CriticalSeverity},
		},
		{Event: record.EventKill, Container: named},
		{Event: record.EventIndicator, Container: inPod, Indicator: &record.Indicator{Severity: record.LowSeverity}},
		{Event: record.EventIndicator, Container: other, Indicator: &record.Indicator{Severity: record.MediumSeverity}},
		{Event: record.EventMonitor, Note: `db "event":"kill"`},
	} {
		if i == 3 {
			midway = time.Now()
		}
		must(t, log.Append(entry))
	}
	return dir, log, midway
}

// selected lists the entries' numbers, with a ! for each error.
func selected(dir string, query AuditQuery) string {
	var text strings.Builder
	for entry, err := range readAudit(context.Background(), dir, query) {
		if err != nil {
			text.WriteString("!")
		} else {
			fmt.Fprint(&text, entry.Sequence)
		}
	}
	return text.String()
}

func TestAuditSelectsEntries(t *testing.T) {
	dir, _, midway := sampleLog(t)
	for _, c := range []struct {
		query AuditQuery
		want  string
	}{
		{AuditQuery{}, "123456"},
		{AuditQuery{Container: "db01"}, "15"},
		{AuditQuery{Container: "db"}, "23"}, // not the id that begins so
		{AuditQuery{Container: "aa"}, "234"},
		{AuditQuery{Container: "team/web"}, "4"},
		{AuditQuery{Container: "team/web/app"}, "4"},
		{AuditQuery{Container: "app"}, ""},
		{AuditQuery{Events: []record.Event{record.EventKill, record.EventCreate}}, "13"},
		{AuditQuery{Severity: record.MediumSeverity}, "25"},
		{AuditQuery{Severity: "grave"}, "!"},
		{AuditQuery{Since: midway}, "456"},
		{AuditQuery{Last: 2}, "56"},
		{AuditQuery{Last: 99}, "123456"},
		{AuditQuery{Last: 1, Container: "aa", Severity: record.LowSeverity}, "4"},
	} {
		if got := selected(dir, c.query); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.query, got, c.want)
		}
	}
	if got := selected(dir+"/none", AuditQuery{Last: 1}); got != "" {
		t.Errorf("on a new node: got %q", got)
	}
}

func TestADamagedLineIsReportedAndHidesNoOther(t *testing.T) {
	dir, _, midway := sampleLog(t)
	content, err := os.ReadFile(dir + "/audit.jsonl")
	must(t, err)
	must(t, os.WriteFile(dir+"/audit.jsonl", []byte(strings.Replace(string(content), `"seq":4`, `"seq":`, 1)), 0o600))
	if all, last := selected(dir, AuditQuery{}), selected(dir, AuditQuery{Last: 3}); all != "123!56" || last != "3!56" {
		t.Errorf("got %q and %q", all, last)
	}
	counts, err := audit.CountIndicators(dir, severities, midway)
	if err != nil || !maps.Equal(counts, map[string]int{"critical": 0, "high": 0, "medium": 1, "low": 0}) {
		t.Errorf("got %v, %v", counts, err)
	}
}

func TestFollowWaitsForMoreUntilTheContextEnds(t *testing.T) {
	dir, log, _ := sampleLog(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []uint64
	query := AuditQuery{Events: []record.Event{record.EventKill}, Last: 1, Follow: true}
	for entry, err := range readAudit(ctx, dir, query) {
		must(t, err)
		got = append(got, entry.Sequence)
		if len(got) == 3 {
			cancel()
		} else {
			must(t, log.Append(record.Entry{Event: record.EventStart}))
			must(t, log.Append(record.Entry{Event: record.EventKill}))
		}
	}
	if fmt.Sprint(got) != "[3 8 10]" {
		t.Errorf("got %v", got)
	}
}

func TestVerifyTakesHeadsAsTheSystemLogHasThem(t *testing.T) {
	dir, log, _ := sampleLog(t)
	head := log.Sync()
	if chain, err := verifyAudit(dir, []string{head.String()}); err != nil || chain != (Chain{6, 6, head.Hash, 1}) {
		t.Errorf("got %+v, %v", chain, err)
	}
	for _, text := range []string{"", head.Hash, "6:abcd", "0:" + head.Hash, "-6:" + head.Hash} {
		if _, err := verifyAudit(dir, []string{text}); err == nil || !strings.Contains(err.Error(), "is not a head") {
			t.Errorf("%q: got %v", text, err)
		}
	}
	_, err := verifyAudit(dir+"/gone", []string{head.String()})
	if err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("with the whole log removed: got %v", err)
	}
}
