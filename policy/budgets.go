package policy

import (
	"hardened/policy/internal/quantity"
	"slices"
)

// Budgets bound what a container consumes over its life. Zero means that there is no such budget.
type Budgets struct {
	// Processes counts processes alone, at any one time.
	Processes int64 `json:"processes,omitempty"`
	// WallMS, like ExecMS, does not count the time spent paused.
	WallMS    int64 `json:"wall_ms,omitempty"`
	CPUMS     int64 `json:"cpu_ms,omitempty"`
	DiskWrite int64 `json:"disk_write_bytes,omitempty"`
	// Scratch is the size of the one filesystem in memory that the temporary folders share.
	Scratch int64 `json:"scratch_bytes,omitempty"`
	// Output counts stdout and stderr, of every exec too.
	Output int64 `json:"output_bytes,omitempty"`
	// Upload counts the payload of all that it sends out of its network namespace, or to its gate.
	Upload int64 `json:"upload_bytes,omitempty"`
	// Execs counts the commands that are run from outside, and ExecMS bounds each of them.
	Execs  int64 `json:"execs,omitempty"`
	ExecMS int64 `json:"exec_ms,omitempty"`
}

// noBudget is how the config takes an inherited budget away.
const noBudget = "none"

var allBudgets = []limit{
	{"processes", quantity.Count, 1, func(l *Limits) *int64 { return &l.Processes }},
	{"wall_time", quantity.Milliseconds, 1, func(l *Limits) *int64 { return &l.WallMS }},
	{"cpu_time", quantity.Milliseconds, 1, func(l *Limits) *int64 { return &l.CPUMS }},
	{"disk_write", quantity.Bytes, 1, func(l *Limits) *int64 { return &l.DiskWrite }},
	{"scratch", quantity.Bytes, 4096, func(l *Limits) *int64 { return &l.Scratch }},
	{"output", quantity.Bytes, 1, func(l *Limits) *int64 { return &l.Output }},
	{"upload", quantity.Bytes, 1, func(l *Limits) *int64 { return &l.Upload }},
	{"execs", quantity.Count, 1, func(l *Limits) *int64 { return &l.Execs }},
	{"exec_time", quantity.Milliseconds, 1, func(l *Limits) *int64 { return &l.ExecMS }},
}

func (l limit) isBudget() bool {
	return slices.ContainsFunc(allBudgets, func(budget limit) bool { return budget.key == l.key })
}

// exceeds compares two values of the limit. The absence of a budget exceeds any.
func (l limit) exceeds(value, other int64) bool {
	if l.isBudget() && (value == 0 || other == 0) {
		return other != 0
	}
	return value > other
}

func (l limit) format(value int64) string {
	if value == 0 && l.isBudget() {
		return noBudget
	}
	return l.unit.Format(value)
}
