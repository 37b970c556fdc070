package learn

import (
	"fmt"
	"hardened/hooks/record"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
)

// limit says how a measure becomes a limit with headroom.
type limit struct {
	key string
	// The limit is factor times the most that was used, rounded up to a step.
	factor, step int64
	format       func(int64) string
	// isBudget is for what adds up over a run, and so says nothing of a server.
	isBudget bool
	// measure returns what a run used, and what it was allowed, or zero if it had no bound.
	measure func(record.Report) (used, allowed int64)
}

var limits = []limit{
	{"memory", 2, 64 * units.MiB, formatSize, false, func(r record.Report) (int64, int64) { return r.Usage.MemoryPeakBytes, r.Limits.Memory }},
	{"tasks", 2, 32, formatCount, false, func(r record.Report) (int64, int64) { return r.Behaviour.MostTasks, r.Limits.Tasks }},
	{"wall_time", 10, time.Minute.Milliseconds(), formatTime, true, func(r record.Report) (int64, int64) { return r.Usage.WallMS, r.Limits.WallMS }},
	{"cpu_time", 5, time.Minute.Milliseconds(), formatTime, true, func(r record.Report) (int64, int64) { return r.Usage.CPUMS, r.Limits.CPUMS }},
	{"disk_write", 4, units.GiB, formatSize, true, func(r record.Report) (int64, int64) { return r.Usage.DiskWrittenBytes, r.Limits.DiskWrite }},
}

func formatSize(bytes int64) string {
	if bytes%units.MiB == 0 && bytes%units.GiB != 0 { // exactly, so as not to pass a ceiling
		return fmt.Sprintf(`"%dMiB"`, bytes/units.MiB)
	}
	return quote(units.BytesSize(float64(bytes)))
}

func formatCount(count int64) string { return fmt.Sprint(count) }

func formatTime(milliseconds int64) string {
	span := time.Duration(milliseconds) * time.Millisecond
	if span > 0 && span%time.Minute == 0 {
		return fmt.Sprintf(`"%dm"`, span/time.Minute)
	}
	return quote(span.String())
}

func writeLimits(page *page, runs []record.Report, did record.Behaviour) {
	isJob := !did.WasStopped && !slices.ContainsFunc(runs, func(run record.Report) bool { return run.Verdict != record.Exited })
	for _, l := range limits {
		if l.isBudget && !isJob {
			page.comment("It did not end by itself, so it gets no budget of time or of writes.")
			return
		}
		var mostUsed, value int64
		for _, run := range runs {
			used, allowed := l.measure(run)
			wanted := (used*l.factor/l.step + 1) * l.step
			if allowed > 0 {
				wanted = min(wanted, allowed)
			}
			mostUsed, value = max(mostUsed, used), max(value, wanted)
		}
		page.line("%-24s # used %s", l.key+" = "+l.format(value), unquote(l.format(mostUsed)))
	}
}

func unquote(text string) string { return strings.Trim(text, `"`) }
