package hooks

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/audit"
	"hardened/hooks/record"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func noneLive(string) ([]record.Report, error) { return nil, nil }

func idOf(number int) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, number))) }

// longLog writes files with no index, as the first release did. Container N is called job-N.
// Every tenth raises a low indicator, and the first a high one.
func longLog(t testing.TB, files, containersInEach int) (dir string) {
	t.Helper()
	dir = t.TempDir()
	sequence := uint64(0)
	for file := range files {
		var content bytes.Buffer
		for number := file * containersInEach; number < (file+1)*containersInEach; number++ {
			for _, entry := range lifeOf(number) {
				sequence++
				entry.Sequence, entry.Time, entry.Previous, entry.Hash = sequence, time.Now(), idOf(-1), idOf(-2)
				_ = json.NewEncoder(&content).Encode(entry)
			}
		}
		name := fmt.Sprintf("audit-%016d.jsonl", sequence)
		if file == files-1 {
			name = "audit.jsonl"
		}
		if err := os.WriteFile(filepath.Join(dir, name), content.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func lifeOf(number int) []record.Entry {
	c := &record.Container{ID: idOf(number), Name: fmt.Sprint("job-", number), Profile: "default"}
	details := strings.Repeat("limits and changes ", 80) // as long as in real entries
	life := []record.Entry{
		{Event: record.EventCreate, Container: c, Note: details},
		{Event: record.EventStart, Container: c},
	}
	if number%10 == 0 {
		indicator := &record.Indicator{Severity: record.LowSeverity}
		if number == 0 {
			indicator.Severity = record.HighSeverity
		}
		life = append(life, record.Entry{Event: record.EventIndicator, Container: c, Indicator: indicator})
	}
	end := record.Entry{Event: record.EventEnd, Container: c, Report: new(record.NewReport(*c, record.Exited, details))}
	return append(life, end, record.Entry{Event: record.EventDelete, Container: c})
}

// searches each fail unless they get the right answer from a long log with so many containers.
func searches(dir string, containers int) map[string]func() error {
	finds := func(query string, number int) func() error {
		return func() error {
			report, err := why(dir, query, noneLive)
			return errors.Join(err, same(report.ID, idOf(number)), same(report.Verdict, record.Exited))
		}
	}
	lists := func(query AuditQuery, want int) func() error {
		return func() error {
			count := 0
			for _, err := range readAudit(context.Background(), dir, query) {
				if err != nil {
					return err
				}
				count++
			}
			return same(count, want)
		}
	}
	return map[string]func() error{
		"why the newest":           finds(idOf(containers-1), containers-1),
		"why the oldest":           finds("job-0", 0),
		"why the oldest by prefix": finds(idOf(0)[:12], 0),
		"why an unknown": func() error {
			_, err := why(dir, "nobody", noneLive)
			return same(errors.Is(err, ErrNoRecord), true)
		},
		"status": func() error {
			counts, err := audit.CountIndicators(dir, severities, time.Now().Add(-time.Hour))
			return errors.Join(err, same(counts["low"], containers/10-1), same(counts["high"], 1))
		},
		"audit by severity":  lists(AuditQuery{Severity: record.HighSeverity}, 1),
		"audit by container": lists(AuditQuery{Container: "job-0"}, 5),
		"audit the last":     lists(AuditQuery{Container: "job-0", Last: 2}, 2),
	}
}

func same[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}

// bytesRead is the kernel's count for this process.
func bytesRead(t *testing.T) (count int) {
	t.Helper()
	content, err := os.ReadFile("/proc/self/io")
	must(t, err)
	_, err = fmt.Sscanf(string(content), "rchar: %d", &count)
	must(t, err)
	return count
}

func TestSearchesReadLittleMoreOfALongerLog(t *testing.T) {
	const (
		containersInEach = 100 // about 450 KB
		few, many        = 2, 22
		mostForEachFile  = 4 << 10
	)
	measure := func(files int) map[string]int {
		costs := map[string]int{}
		for name, search := range searches(longLog(t, files, containersInEach), files*containersInEach) {
			must(t, search()) // it makes the indexes that it misses
			before := bytesRead(t)
			must(t, search())
			costs[name] = bytesRead(t) - before
		}
		return costs
	}
	short := measure(few)
	for name, cost := range measure(many) {
		if cost-short[name] > (many-few)*mostForEachFile {
			t.Errorf("%s read %d bytes of %d files, and %d of %d", name, short[name], few, cost, many)
		}
	}
	if cost := short["why the newest"]; cost > 100<<10 {
		t.Errorf("why the newest read %d bytes", cost)
	}
}

func TestABadIndexHidesNothing(t *testing.T) {
	for name, spoil := range map[string]func(index, log string) error{
		"cut short": func(index, _ string) error { return os.Truncate(index, 64) },
		"emptied":   func(index, _ string) error { return os.Truncate(index, 0) },
		"removed":   func(index, _ string) error { return os.Remove(index) },
		"unwritable": func(index, _ string) error {
			return errors.Join(os.RemoveAll(filepath.Dir(index)), os.WriteFile(filepath.Dir(index), nil, 0o600))
		},
		"its file has changed": func(_, log string) error {
			content, err := os.ReadFile(log)
			return errors.Join(err, os.WriteFile(log, append([]byte(`{"event":"monitor"}`+"\n"), content...), 0o600))
		},
	} {
		dir := longLog(t, 2, 10)
		all := searches(dir, 20)
		must(t, all["why an unknown"]())
		must(
			t,
			spoil(
				filepath.Join(dir, "index/audit-0000000000000041"),
				filepath.Join(dir, "audit-0000000000000041.jsonl"),
			),
		)
		for which, search := range all {
			if err := search(); err != nil {
				t.Errorf("%s: %s: %v", name, which, err)
			}
		}
	}
}

// Each file is about as large as the default lets it grow.
func BenchmarkSearches(b *testing.B) {
	const containersInEach = 3400
	for _, files := range []int{2, 16} {
		for name, search := range searches(longLog(b, files, containersInEach), files*containersInEach) {
			b.Run(fmt.Sprintf("%s/%d files", name, files), func(b *testing.B) {
				_ = search()
				for b.Loop() {
					if err := search(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
