package explain

import (
	"fmt"
	"hardened/internal/node/budget"
	"hardened/policy"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Difference is one between a request and its plan.
type Difference struct {
	Field   string          `json:"field"`
	Removed []string        `json:"removed,omitempty"`
	Added   []string        `json:"added,omitempty"`
	Reasons []policy.Change `json:"reasons,omitempty"`
}

// fields are the names that a [policy.Change] has for the parts of a request, in the order in which they are shown.
var fields = strings.Fields(`capabilities privileges limits devices environment masks mounts
	syscalls network task other`)

func differences(request *specs.Spec, plan *policy.Plan) (all []Difference) {
	before := describe(request)
	after := describe(plan.Spec)
	// These have no place in a spec.
	after["network"] = network(plan)
	after["task"] = task(plan)
	reasons := map[string][]policy.Change{}
	for _, change := range plan.Changes {
		reasons[change.Field] = append(reasons[change.Field], change)
	}
	for _, field := range fields {
		removed := without(before[field], after[field])
		added := without(after[field], before[field])
		if len(removed)+len(added)+len(reasons[field]) > 0 {
			all = append(all, Difference{field, removed, added, reasons[field]})
		}
	}
	return all
}

// describe returns the lines of each field.
func describe(s *specs.Spec) map[string][]string {
	return map[string][]string{
		"capabilities": valueOf(s.Process.Capabilities).Bounding,
		"privileges":   only(s.Process.NoNewPrivileges, "no_new_privs"),
		"limits":       limits(s),
		"devices":      deviceRules(s),
		"environment":  variables(s),
		"masks":        slices.Concat(s.Linux.MaskedPaths, s.Linux.ReadonlyPaths),
		"mounts":       mounts(s),
	}
}

func without(lines, others []string) []string {
	isOther := map[string]bool{}
	for _, line := range others {
		isOther[line] = true
	}
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return isOther[line] })
}

func only(holds bool, format string, args ...any) []string {
	if !holds {
		return nil
	}
	return []string{fmt.Sprintf(format, args...)}
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

func limits(s *specs.Spec) []string {
	resources := valueOf(s.Linux.Resources)
	memory := valueOf(valueOf(resources.Memory).Limit)
	withSwap := valueOf(valueOf(resources.Memory).Swap)
	quota := valueOf(valueOf(resources.CPU).Quota)
	period := valueOf(valueOf(resources.CPU).Period)
	tasks := valueOf(valueOf(resources.Pids).Limit)
	lines := slices.Concat(
		only(memory > 0, "memory %s", budget.Bytes.Format(memory)),
		only(withSwap > 0, "swap %s", budget.Bytes.Format(max(withSwap-memory, 0))),
		only(quota > 0 && period > 0, "cpus %g", float64(quota)/float64(period)),
		only(tasks > 0, "tasks %d", tasks),
		only(s.Process.OOMScoreAdj != nil, "oom_score_adj %d", valueOf(s.Process.OOMScoreAdj)),
	)
	for _, rlimit := range s.Process.Rlimits {
		lines = append(lines, only(rlimit.Type == "RLIMIT_NOFILE", "open_files %d", rlimit.Hard)...)
	}
	return lines
}

func deviceRules(s *specs.Spec) (lines []string) {
	number := func(n *int64) string {
		if n == nil || *n < 0 {
			return "*"
		}
		return fmt.Sprint(*n)
	}
	for _, rule := range valueOf(s.Linux.Resources).Devices {
		verb := map[bool]string{true: "allow", false: "deny"}[rule.Allow]
		line := fmt.Sprintf("%s %s %s:%s %s", verb, rule.Type, number(rule.Major), number(rule.Minor), rule.Access)
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

// variables shows names alone, since a value may be a secret.
func variables(s *specs.Spec) (names []string) {
	for _, entry := range s.Process.Env {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	return names
}

// mounts takes the temporary folders to be writable, as the runtime makes those that a plan only holds a place for.
func mounts(s *specs.Spec) []string {
	mode := map[bool]string{true: "read-only", false: "writable"}
	lines := []string{"/ (the image), " + mode[s.Root.Readonly]}
	for _, mount := range s.Mounts {
		isReadOnly := slices.Contains(mount.Options, "ro") && !slices.Equal(mount.Options, []string{"ro", "size=4096"})
		lines = append(lines, fmt.Sprintf("%s (%s), %s", mount.Destination, mount.Source, mode[isReadOnly]))
	}
	return lines
}

func network(plan *policy.Plan) []string {
	lines := []string{"mode " + string(plan.Profile.Network.Mode)}
	lines = append(lines, only(plan.Egress.Loopback, "allow loopback")...)
	for _, destination := range plan.Egress.Allow {
		lines = append(lines, "allow "+destination.String())
	}
	return append(lines, only(len(plan.Egress.Rules) > 0, "rules for requests: %d", len(plan.Egress.Rules))...)
}

func task(plan *policy.Plan) (lines []string) {
	for _, b := range budget.All {
		limit := b.Limit(&plan.Limits)
		lines = append(lines, only(limit > 0, "%s %s", b.Key, b.Unit().Format(limit))...)
	}
	t := plan.Task
	lines = slices.Concat(lines,
		only(t.Programs != nil, "programs %s", strings.Join(t.Programs, ", ")),
		only(t.Syscalls != nil, "syscalls narrowed to %d", len(t.Syscalls)),
		only(plan.Profile.Learns, "learn"),
		only(plan.Profile.Baseline != "", "baseline %s", plan.Profile.Baseline),
		only(t.IsOneProgram, "one_program"),
		only(t.Output.Filter, "output filter"),
	)
	for _, tool := range t.Tools {
		lines = append(lines, "scope "+tool.Name)
	}
	return lines
}
