package policy

import (
	"fmt"
	"hardened/internal/codes"
	"hardened/policy/internal/quantity"
	"strconv"
	"strings"
)

// Limits are the caps on a container as a whole.
type Limits struct {
	Memory int64 `json:"memory_bytes"`
	// Swap is allowed on top of Memory.
	Swap      int64 `json:"swap_bytes"`
	MilliCPUs int64 `json:"millicpus"`
	// Tasks counts processes and threads.
	Tasks int64 `json:"tasks"`
	// OpenFiles counts the descriptors of each process.
	OpenFiles int64 `json:"open_files"`
	Budgets
}

// ByKey returns the limit that has a key in the config, and its unit: "bytes", "milliseconds", "millicpus" or "count".
// The unit is empty if there is no such limit.
func (l *Limits) ByKey(key string) (value int64, unit string) {
	kind, ok := limitByKey(key)
	if !ok {
		return 0, ""
	}
	return *kind.in(l), kind.unit.Name
}

// limit describes one of the Limits, for the config file, annotations and messages.
type limit struct {
	key   string
	unit  quantity.Unit
	least int64 // below this a container cannot start
	in    func(*Limits) *int64
}

var (
	memoryLimit = limit{"memory", quantity.Bytes, 6 << 20, func(l *Limits) *int64 { return &l.Memory }}
	swapLimit   = limit{"swap", quantity.Bytes, 0, func(l *Limits) *int64 { return &l.Swap }}
	cpuLimit    = limit{"cpus", quantity.MilliCPUs, 10, func(l *Limits) *int64 { return &l.MilliCPUs }}
	// Until the workload replaces it, the runtime's init has about five threads in the container.
	taskLimit = limit{"tasks", quantity.Count, 16, func(l *Limits) *int64 { return &l.Tasks }}
	fileLimit = limit{"open_files", quantity.Count, 32, func(l *Limits) *int64 { return &l.OpenFiles }}

	allLimits = append([]limit{memoryLimit, swapLimit, cpuLimit, taskLimit, fileLimit}, allBudgets...)
)

// parse reads a value of the limit. A percentage is a share of the node.
func (l limit) parse(text string, node Node) (int64, error) {
	if l.isBudget() && strings.EqualFold(strings.TrimSpace(text), noBudget) {
		return 0, nil
	}
	value, err := l.unit.Parse(text, *l.in(&node.Size))
	switch {
	case err != nil, value >= l.least:
	case l.isBudget():
		const format = "%.40q is not a budget; the least is %s, and %q means that there is none"
		err = fmt.Errorf(format, text, l.unit.Format(l.least), noBudget)
	default:
		const format = "%s is too little to start a container; the least is %s"
		err = fmt.Errorf(format, l.unit.Format(value), l.unit.Format(l.least))
	}
	return value, err
}

// literal writes a value for the config file, so that it reads back as no less.
func (l limit) literal(value int64) string {
	text := l.format(value)
	if text == noBudget {
		return strconv.Quote(text)
	}
	if back, err := l.unit.Parse(text, 0); err != nil || back < value {
		return strconv.FormatInt(value, 10)
	}
	if _, err := strconv.ParseFloat(text, 64); err != nil {
		return strconv.Quote(text)
	}
	return text
}

func limitByKey(key string) (limit, bool) {
	for _, l := range allLimits {
		if l.key == key {
			return l, true
		}
	}
	return limit{}, false
}

// checkCeiling refuses a value that is above the profile's ceiling.
func (p *Profile) checkCeiling(l limit, asked int64) error {
	ceiling := *l.in(&p.Ceilings)
	if !l.exceeds(asked, ceiling) {
		return nil
	}
	what := fmt.Sprintf("%s of %s", l.key, l.format(asked))
	why := fmt.Sprintf("ceilings.%s is %s", l.key, l.unit.Format(ceiling))
	return Refuse(codes.Ceiling, what, why, p.edit(set("ceilings."+l.key, l.literal(asked))))
}
