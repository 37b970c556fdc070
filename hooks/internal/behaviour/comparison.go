package behaviour

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/syscalls"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	// A program has run far longer if it passes both of these, so that a busy node does not count.
	longerFactor = 10
	longerMargin = 10 * time.Second
	// maxOfAKind bounds a report, and keeps one kind of deviation from crowding out another.
	maxOfAKind = 8
	// lookupDelay is how long a query may take to reach the monitor as a denial.
	lookupDelay = time.Second
)

type kind int

// The gravest come first.
const (
	newChild kind = iota
	newHost
	newPlace
	newCalls
	longRun
	gap
	kinds
)

// Comparison compares one container with a baseline.
type Comparison struct {
	baseline record.Behaviour
	reported map[string]bool
	counts   [kinds]int
	pending  [kinds][]string
}

// NewComparison takes a baseline from [ParseBaseline].
func NewComparison(baseline record.Behaviour) *Comparison {
	return &Comparison{baseline: baseline, reported: map[string]bool{}}
}

// TakeNew returns the evidence of each deviation that it has not returned before.
func (c *Comparison) TakeNew(r *Recorder) []string {
	for _, number := range slices.Sorted(maps.Keys(r.seen.Slots)) {
		c.compare(r.program(number))
	}
	for _, host := range slices.Sorted(maps.Keys(r.lookups)) {
		if !slices.Contains(c.baseline.DeniedHosts, host) {
			c.report(newHost, host, "%s asked for %s, which was denied", r.askers(r.lookups[host]), host)
		}
	}
	if r.seen.HasGaps || r.writes.hasGaps {
		c.report(gap, "", "the container did more than can be recorded")
	}
	fresh := slices.Concat(c.pending[:]...)
	c.pending = [kinds][]string{}
	return fresh
}

// compare reports a program that is itself new by who started it, and then only by its effects outside itself.
func (c *Comparison) compare(now record.Program, deniedHosts []string) {
	var before record.Program
	at, isKnown := find(c.baseline.Programs, now.Executable)
	if isKnown {
		before = c.baseline.Programs[at]
	}
	name := nameOf(now.Executable)
	did := func(what kind, verb, object string) {
		c.report(what, strings.Join([]string{now.Path, name, verb, object}, "\x00"), "%s %s %s", name, verb, object)
	}
	if now.IsCommand && !before.IsCommand {
		did(newChild, "was started", "from outside")
	}
	for _, child := range now.Children {
		if !slices.ContainsFunc(before.Children, func(known record.Executable) bool { return isSame(known, child) }) {
			did(newChild, "started", describe(child))
		}
	}
	for _, interpreter := range without(now.Interpreters, before.Interpreters) {
		if isKnown {
			did(newChild, "ran under", interpreter)
		}
	}
	for _, host := range without(now.Hosts, before.Hosts) {
		did(newHost, "reached", host)
	}
	for _, host := range without(deniedHosts, c.baseline.DeniedHosts) {
		did(newHost, "tried to reach", host)
	}
	for _, place := range now.Writes {
		if !slices.ContainsFunc(before.Writes, func(known string) bool { return covers(known, place) }) {
			did(newPlace, "wrote in", place)
		}
	}
	if isKnown {
		c.compareCalls(name, now, before)
		c.compareTime(name, now, before)
	}
}

func (c *Comparison) compareCalls(name string, now, before record.Program) {
	var calls []string
	for _, call := range without(now.Syscalls, before.Syscalls) {
		key := fmt.Sprint(now.Path, name, " called ", call)
		if !syscalls.IsEssential(call) && !c.reported[key] && c.counts[newCalls] < maxOfAKind {
			c.reported[key] = true
			calls = append(calls, call)
		}
	}
	if len(calls) > 0 {
		key := fmt.Sprint(now.Path, name, calls)
		c.report(newCalls, key, "%s made new system calls: %s", name, strings.Join(calls, ", "))
	}
}

func (c *Comparison) compareTime(name string, now, before record.Program) {
	ran := time.Duration(now.LongestMS) * time.Millisecond
	longest := time.Duration(before.LongestMS) * time.Millisecond
	if !before.WasStopped && ran > longerFactor*longest && ran > longest+longerMargin {
		ran = ran.Round(time.Second)
		c.report(longRun, now.Path+name, "%s ran for %v, and before for at most %v", name, ran, longest)
	}
}

func (c *Comparison) report(what kind, key, format string, args ...any) {
	key = fmt.Sprint(what, key)
	if !c.reported[key] && c.counts[what] < maxOfAKind {
		c.reported[key] = true
		c.pending[what] = append(c.pending[what], fmt.Sprintf(format, args...))
		c.counts[what]++
	}
}

// askers names those who may have sent a query. The gate cannot tell which program did.
func (r *Recorder) askers(at time.Duration) string {
	var names []string
	for _, slot := range r.seen.Slots {
		if slot.AskedDNSAt != 0 && slot.AskedDNSAt > at-lookupDelay {
			names = append(names, nameOf(r.executable(slot)))
		}
	}
	return cmp.Or(strings.Join(Union(names), " or "), "a program")
}

func describe(program record.Executable) string {
	if _, isMade := MadeIn(program.Path); isMade {
		return nameOf(program)
	}
	return cmp.Or(program.Called, program.Path)
}

func without(list, known []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(known, item) })
}
