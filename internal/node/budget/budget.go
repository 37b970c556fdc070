// Package budget is the table of budgets. Whatever enforces, shows or learns them loops over it.
//
// A row says only what policy does not: policy has each budget's key, unit and field, since it reads the config.
package budget

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/policy"
	"strconv"
	"time"

	"github.com/docker/go-units"
)

// Budget is a bound on what a container consumes.
type Budget struct {
	// Key is its name under limits in the config.
	Key string
	// Noun is what it bounds, as in "2 s of CPU time".
	Noun string
	// Used points at the total that a container has used. It is nil if the budget is not on a total.
	Used func(*record.Usage) *int64
	// Held returns what a running container has now. It is nil unless the budget is on that.
	Held func(*record.Holding) int64
	// Verdict is for a container that has used more. It is empty if the budget holds without a kill.
	Verdict record.Verdict
	// Overran begins the reason for the verdict.
	Overran func(used int64) string
	// InSummary is the format of the total in the usage that `hardened why` prints, if it is there.
	InSummary string
	// A learned profile allows Headroom times what was used, rounded up to a Step. With none, it has no such budget.
	Headroom, Step int64
}

// All are in the order in which they are shown. If several are overrun at once, the last gives the verdict.
var All = []Budget{
	{
		Key: "wall_time", Noun: "running time", InSummary: "%s",
		Used:     func(u *record.Usage) *int64 { return &u.WallMS },
		Verdict:  record.Timeout,
		Overran:  func(used int64) string { return fmt.Sprintf("ran for %.3f s", float64(used)/1000) },
		Headroom: 10, Step: time.Minute.Milliseconds(),
	},
	{
		Key: "cpu_time", Noun: "CPU time", InSummary: "%s of CPU",
		Used:     func(u *record.Usage) *int64 { return &u.CPUMS },
		Verdict:  record.CPUExceeded,
		Overran:  func(used int64) string { return fmt.Sprintf("used %.3f s of CPU", float64(used)/1000) },
		Headroom: 5, Step: time.Minute.Milliseconds(),
	},
	{
		Key: "disk_write", Noun: "writes to disk", InSummary: "%s written",
		Used:     func(u *record.Usage) *int64 { return &u.DiskWrittenBytes },
		Verdict:  record.DiskExceeded,
		Overran:  func(used int64) string { return "wrote " + Bytes.Format(used) },
		Headroom: 4, Step: units.GiB,
	},
	{
		Key: "output", Noun: "output",
		Used:    func(u *record.Usage) *int64 { return &u.OutputBytes },
		Verdict: record.OutputExceeded,
		Overran: func(used int64) string { return fmt.Sprintf("printed %d bytes", used) },
	},
	{
		Key: "upload", Noun: "uploads",
		Used:    func(u *record.Usage) *int64 { return &u.UploadBytes },
		Verdict: record.UploadExceeded,
		Overran: func(used int64) string { return "tried to send " + Bytes.Format(used) },
	},
	{Key: "execs", Noun: "commands", Used: func(u *record.Usage) *int64 { return &u.Execs }},
	{Key: "processes", Noun: "processes", Held: func(h *record.Holding) int64 { return h.Processes }},
	{Key: "exec_time", Noun: "time for each command"},
	{Key: "scratch", Noun: "temporary files"},
}

// ByVerdict returns the budget whose overrun has a verdict.
func ByVerdict(verdict record.Verdict) (Budget, bool) {
	for _, b := range All {
		if b.Verdict == verdict && verdict != "" {
			return b, true
		}
	}
	return Budget{}, false
}

// Limit returns how much of the budget some limits give. Zero means that they have no such budget.
func (b Budget) Limit(limits *policy.Limits) int64 {
	value, _ := limits.ByKey(b.Key)
	return value
}

// Unit returns that of the budget's limit and of its usage.
func (b Budget) Unit() Unit { return UnitOf(b.Key) }

// UnitOf returns the unit of any key under limits in the config.
func UnitOf(key string) Unit {
	_, unit := new(policy.Limits).ByKey(key)
	return Unit(unit)
}

// Unit is what an amount counts.
type Unit string

// The units, as [policy.Limits.ByKey] names them.
const (
	Bytes        Unit = "bytes"
	Milliseconds Unit = "milliseconds"
	Count        Unit = "count"
)

// Format writes an amount for people.
func (u Unit) Format(amount int64) string {
	switch u {
	case Bytes:
		return units.BytesSize(float64(amount))
	case Milliseconds:
		return (time.Duration(amount) * time.Millisecond).String()
	}
	return strconv.FormatInt(amount, 10)
}
