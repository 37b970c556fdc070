package learn

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/node/budget"
	"slices"
	"time"

	"github.com/docker/go-units"
)

// limit is written as headroom times the most that a run used, rounded up to a step.
type limit struct {
	key            string
	headroom, step int64
	used           func(record.Report) int64
}

var caps = []limit{
	{"memory", 2, 64 * units.MiB, func(r record.Report) int64 { return r.Usage.MemoryPeakBytes }},
	{"tasks", 2, 32, func(r record.Report) int64 { return r.Behaviour.MostTasks }},
}

func writeLimits(page *page, runs []record.Report, did record.Behaviour) {
	for _, l := range caps {
		l.write(page, runs)
	}
	// A budget is on what adds up over a run, which says nothing of a server.
	if did.WasStopped || slices.ContainsFunc(runs, func(r record.Report) bool { return r.Verdict != record.Exited }) {
		page.comment("It did not end by itself, so it gets no budget of time or of writes.")
		return
	}
	for _, b := range budget.All {
		if b.Headroom > 0 {
			used := func(r record.Report) int64 { return *b.Used(&r.Usage) }
			limit{b.Key, b.Headroom, b.Step, used}.write(page, runs)
		}
	}
}

func (l limit) write(page *page, runs []record.Report) {
	var mostUsed, value int64
	for _, run := range runs {
		wanted := (l.used(run)*l.headroom/l.step + 1) * l.step
		if allowed, _ := run.Limits.ByKey(l.key); allowed > 0 {
			wanted = min(wanted, allowed)
		}
		mostUsed = max(mostUsed, l.used(run))
		value = max(value, wanted)
	}
	unit := budget.UnitOf(l.key)
	literal := format(unit, value)
	if unit != budget.Count {
		literal = quote(literal)
	}
	page.line("%-24s # used %s", l.key+" = "+literal, format(unit, mostUsed))
}

func format(unit budget.Unit, amount int64) string {
	switch minute := time.Minute.Milliseconds(); {
	case unit == budget.Bytes && amount%units.MiB == 0 && amount%units.GiB != 0: // exactly, so as not to pass a ceiling
		return fmt.Sprint(amount/units.MiB, "MiB")
	case unit == budget.Milliseconds && amount > 0 && amount%minute == 0:
		return fmt.Sprint(amount/minute, "m")
	}
	return unit.Format(amount)
}
