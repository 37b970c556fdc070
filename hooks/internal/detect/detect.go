// Package detect finds the patterns of an attack in one container's events, and decides whether
// they must kill it. It makes no system call and reads no clock.
package detect

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/policy"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
)

// The patterns.
const (
	PrivilegeEscalation = "privilege_escalation"
	ResourceExhaustion  = "resource_exhaustion"
	TimingAttack        = "timing_attack"
	RepeatedFailures    = "repeated_failures"
	SyscallAbuse        = "syscall_abuse"
	MetadataAccess      = "metadata_access"
	BaselineDeviation   = "baseline_deviation"
)

var severities = map[string]string{
	PrivilegeEscalation: record.CriticalSeverity,
	ResourceExhaustion:  record.HighSeverity,
	TimingAttack:        record.MediumSeverity,
	RepeatedFailures:    record.MediumSeverity,
	SyscallAbuse:        record.MediumSeverity,
	BaselineDeviation:   record.MediumSeverity,
	MetadataAccess:      record.LowSeverity, // SDKs probe it innocently
}

// measuringCalls measure the kernel finely enough to leak from it.
var measuringCalls = []string{"perf_event_open", "cachestat", "userfaultfd"}

// Detector follows one container. Moments are durations on any one clock.
// As JSON it has all that it has seen, for the next monitor's to carry on with.
type Detector struct {
	// Each holds the last moment of everything that is still in the window.
	Calls    recent `json:"Calls"`
	Denials  recent `json:"Denials"`
	Patterns recent `json:"Patterns"`
	// Indicators has each pattern that was ever raised, once, and each deviation.
	Indicators []record.Indicator `json:"Indicators"`
	// KillReason says why the container must die, and is empty if it need not.
	KillReason string `json:"KillReason"`

	settings policy.Detection
	fresh    []record.Indicator
}

// New returns a detector that has seen nothing.
func New(settings policy.Detection) *Detector { return &Detector{settings: settings} }

type recent map[string]time.Duration

// add returns how many different things the window now holds.
func (r *recent) add(name string, now, window time.Duration) int {
	if *r == nil {
		*r = recent{}
	}
	(*r)[name] = now
	maps.DeleteFunc(*r, func(_ string, at time.Duration) bool { return now-at > window })
	return len(*r)
}

func (r recent) String() string {
	const shown = 6
	names := slices.Sorted(maps.Keys(r))
	if len(names) > shown {
		return strings.Join(names[:shown], ", ") + " and others"
	}
	return strings.Join(names, ", ")
}

// Escalation takes in an act that only an escape attempt explains.
func (d *Detector) Escalation(now time.Duration, evidence string) {
	d.raise(now, PrivilegeEscalation, "%s", evidence)
}

// WatchedCall takes in a call of the watched tier.
func (d *Detector) WatchedCall(now time.Duration, name string) {
	if slices.Contains(measuringCalls, name) {
		d.raise(now, TimingAttack, "called %s", name)
	}
	if count := d.Calls.add(name, now, d.settings.Window); count >= d.settings.WatchedCalls {
		d.raise(now, SyscallAbuse, "made %d different watched calls within %v: %v", count, d.settings.Window, d.Calls)
	}
}

// Denial takes in a denial of any kind. The same one again counts once.
func (d *Detector) Denial(now time.Duration, what string) {
	if count := d.Denials.add(what, now, d.settings.Window); count > d.settings.Denials {
		d.raise(now, RepeatedFailures, "was denied %d different things within %v: %v",
			count, d.settings.Window, d.Denials)
	}
}

// Metadata takes in an attempt to reach a cloud's metadata service.
func (d *Detector) Metadata(now time.Duration, where string) {
	d.raise(now, MetadataAccess, "tried to reach %s", where)
}

// Memory takes in the working set, and reports whether it is past the threshold.
func (d *Detector) Memory(now time.Duration, workingSet, limit int64) bool {
	isPast := workingSet*100 > limit*int64(d.settings.MemoryPercent)
	if isPast {
		d.raise(now, ResourceExhaustion, "held %s of its %s of memory",
			units.BytesSize(float64(workingSet)), units.BytesSize(float64(limit)))
	}
	return isPast
}

// Execs takes in a further command from outside. The budget is zero if there is none.
func (d *Detector) Execs(now time.Duration, used, budget int64) {
	if budget > 0 && used*100 > budget*int64(d.settings.ExecPercent) {
		d.raise(now, ResourceExhaustion, "used %d of its %d execs", used, budget)
	}
}

// ForkRefused takes in a fork that failed at a limit.
func (d *Detector) ForkRefused(now time.Duration, limit string) {
	d.raise(now, ResourceExhaustion, "tried to fork past %s", limit)
}

// Deviation takes in a departure from the baseline that is new to it.
func (d *Detector) Deviation(now time.Duration, evidence string) {
	d.raise(now, BaselineDeviation, "%s", evidence)
}

// raise keeps a pattern's first evidence, or for deviations each, and its latest moment.
func (d *Detector) raise(now time.Duration, pattern, format string, args ...any) {
	indicator := record.Indicator{Pattern: pattern, Severity: severities[pattern]}
	isKnown := slices.ContainsFunc(d.Indicators, func(known record.Indicator) bool { return known.Pattern == pattern })
	if pattern == BaselineDeviation || !isKnown {
		indicator.Evidence = fmt.Sprintf(format, args...)
		d.Indicators = append(d.Indicators, indicator)
		d.fresh = append(d.fresh, indicator)
	}
	switch {
	case d.KillReason != "", indicator.Severity == record.LowSeverity:
	case indicator.Severity == record.CriticalSeverity:
		d.KillReason = fmt.Sprintf(format, args...)
	case d.Patterns.add(pattern, now, d.settings.Window) >= d.settings.Patterns:
		d.KillReason = fmt.Sprintf("showed %d patterns of an attack within %v: %v",
			len(d.Patterns), d.settings.Window, d.Patterns)
	}
}

// KillsForPatterns reports whether the reason to die is the number of patterns, and not a critical indicator.
func (d *Detector) KillsForPatterns() bool { return len(d.Patterns) >= d.settings.Patterns }

// TakeNew returns the indicators that this detector has raised since the last call.
func (d *Detector) TakeNew() []record.Indicator {
	fresh := d.fresh
	d.fresh = nil
	return fresh
}

// Risk sums up the indicators.
func (d *Detector) Risk() record.Risk {
	patterns := map[string]bool{}
	for _, indicator := range d.Indicators {
		if indicator.Severity == record.CriticalSeverity {
			return record.HighRisk
		} else if indicator.Severity != record.LowSeverity {
			patterns[indicator.Pattern] = true
		}
	}
	return []record.Risk{record.LowRisk, record.MediumRisk, record.HighRisk}[min(len(patterns), 2)]
}
