package explain

import (
	"fmt"
	"hardened/policy"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// Difference is one between a request and its plan.
type Difference struct {
	Field   string          `json:"field"`
	Removed []string        `json:"removed,omitempty"`
	Added   []string        `json:"added,omitempty"`
	Reasons []policy.Change `json:"reasons,omitempty"`
}

// field is a part of a spec, with the words by which a plan's changes name it.
type field struct {
	name, words string
	show        func(*specs.Spec) []string
}

var fields = []field{
	{"capabilities", `^dropped (CAP_|the ordinary capabilities)`, capabilities},
	{"privileges", `no_new_privs`, func(s *specs.Spec) []string { return only(s.Process.NoNewPrivileges, "no_new_privs") }},
	{"limits", `^(limited|lowered|raised|ignored the cgroup file) `, limits},
	{"devices", `^(dropped the device rule|denied all other devices)`, deviceRules},
	{"environment", `to a stand-in$|secret-looking variable`, variables},
	{"masks", `^masked |^made /proc`, masks},
	{"mounts", `read-only|^mounted |of memory at|service account's token|gate's certificate`, mounts},
}

// differences gives each change to the first field that it names. None is lost: the rest come last.
func differences(request *specs.Spec, plan *policy.Plan) (all []Difference) {
	left := slices.Clone(plan.Changes)
	claim := func(words string) (claimed []policy.Change) {
		names := regexp.MustCompile(words)
		left = slices.DeleteFunc(left, func(change policy.Change) bool {
			if names.MatchString(change.What) {
				claimed = append(claimed, change)
			}
			return names.MatchString(change.What)
		})
		return claimed
	}
	for _, f := range fields {
		before, after := f.show(request), f.show(plan.Spec)
		all = append(all, Difference{f.name, without(before, after), without(after, before), claim(f.words)})
	}
	// These have no place in a spec.
	all = append(all,
		Difference{Field: "syscalls", Reasons: claim(`system call filter$`)},
		Difference{Field: "network", Added: network(plan), Reasons: claim(`^allowed |^denied loopback`)},
		Difference{Field: "task", Added: task(plan), Reasons: claim(`scopes$|budgets$`)},
		Difference{Field: "other", Reasons: claim("")})
	return slices.DeleteFunc(all, func(d Difference) bool { return len(d.Removed)+len(d.Added)+len(d.Reasons) == 0 })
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

func size(bytes int64) string { return units.BytesSize(float64(bytes)) }

func capabilities(s *specs.Spec) []string { return valueOf(s.Process.Capabilities).Bounding }

func limits(s *specs.Spec) []string {
	resources := valueOf(s.Linux.Resources)
	memory, cpu, tasks := valueOf(resources.Memory), valueOf(resources.CPU), valueOf(valueOf(resources.Pids).Limit)
	limit, total, quota, period := valueOf(memory.Limit), valueOf(memory.Swap), valueOf(cpu.Quota), valueOf(cpu.Period)
	lines := slices.Concat(
		only(limit > 0, "memory %s", size(limit)),
		only(total > 0, "swap %s", size(max(total-limit, 0))),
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
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s:%s %s", verb, rule.Type, number(rule.Major), number(rule.Minor), rule.Access)), " "))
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

func masks(s *specs.Spec) []string { return slices.Concat(s.Linux.MaskedPaths, s.Linux.ReadonlyPaths) }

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
	lines := slices.Concat([]string{"mode " + string(plan.Profile.Network.Mode)}, only(plan.Egress.Loopback, "allow loopback"))
	for _, destination := range plan.Egress.Allow {
		lines = append(lines, "allow "+destination.String())
	}
	return append(lines, only(len(plan.Egress.Rules) > 0, "rules for requests: %d", len(plan.Egress.Rules))...)
}

func task(plan *policy.Plan) []string {
	b, t := plan.Limits.Budgets, plan.Task
	duration := func(milliseconds int64) time.Duration { return time.Duration(milliseconds) * time.Millisecond }
	lines := slices.Concat(
		only(b.Processes > 0, "processes %d", b.Processes), only(b.WallMS > 0, "wall_time %s", duration(b.WallMS)),
		only(b.CPUMS > 0, "cpu_time %s", duration(b.CPUMS)), only(b.DiskWrite > 0, "disk_write %s", size(b.DiskWrite)),
		only(b.Scratch > 0, "scratch %s", size(b.Scratch)), only(b.Output > 0, "output %s", size(b.Output)),
		only(b.Execs > 0, "execs %d", b.Execs), only(b.ExecMS > 0, "exec_time %s", duration(b.ExecMS)),
		only(t.Programs != nil, "programs %s", strings.Join(t.Programs, ", ")),
		only(t.Syscalls != nil, "syscalls narrowed to %d", len(t.Syscalls)),
		only(plan.Profile.Learns, "learn"), only(plan.Profile.Baseline != "", "baseline %s", plan.Profile.Baseline),
		only(t.IsOneProgram, "one_program"), only(t.Output.Filter, "output filter"),
	)
	for _, tool := range t.Tools {
		lines = append(lines, "scope "+tool.Name)
	}
	return lines
}
