package syscalls

import (
	"fmt"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// maxLateRules keeps the late filter within the kernel's 4,096 instructions.
const maxLateRules = 640

// Filters are the two filters of a container. The kernel runs both and takes the stricter answer.
type Filters struct {
	// Early is installed before libcontainer builds the container. It has the absent and
	// fatal tiers, and so is large, but it seldom depends on the request and can be cached.
	Early *specs.LinuxSeccomp
	// Late is compiled and installed by libcontainer just before the workload runs. It has the
	// watched tier and the request's denials, either of which could get in libcontainer's way.
	Late *specs.LinuxSeccomp
}

// Inputs are all that a container's filters depend on.
type Inputs struct {
	Arch Arch
	// Permitted calls are allowed whole, whatever their tier, unless they never can be.
	Permitted []string
	// Listed narrows the allowed tier, unless it is nil.
	Listed []string
	// Request is the container's own filter, or nil.
	Request *specs.LinuxSeccomp
	// Unnamed calls are newer than libseccomp. libcontainer would silently drop
	// late rules for them, so the early filter, which goes by number, decides them alone.
	Unnamed     []string
	Supervision Supervision
}

// Build intersects the table with the request's filter.
func Build(in Inputs) (Filters, error) {
	if in.Arch.names() == nil {
		return Filters{}, fmt.Errorf("there is no system call table for %q", in.Arch)
	}
	request, err := parseRequest(in.Arch, in.Request)
	if err != nil {
		return Filters{}, err
	}
	early, late := newFilter(absent), newFilter(allow)
	for number, name := range in.Arch.All() {
		table := floorRules(name, in.Permitted)
		floor, both, err := decideCall(table.withReports(name), request.rules(number, name))
		supervised, isSupervised := in.Supervision.apply(name, table)
		if IsLeftOut(name, in.Listed, in.Permitted) {
			supervised = supervised.leftOut()
			isSupervised = true
		}
		if isSupervised && err == nil { // all of that is late, since libcontainer needs some of what it denies
			_, both, err = decideCall(supervised, request.rules(number, name))
		}
		if err != nil {
			return Filters{}, fmt.Errorf("%s: %w", name, err)
		}
		if slices.Contains(in.Unnamed, name) {
			early.add(name, both, func(p outcome) action { return unwatched(p.final) })
			continue
		}
		early.add(name, floor, func(p outcome) action { return earlyShare(name, p.floor) })
		late.add(name, both, func(p outcome) action {
			if p.final == earlyShare(name, p.floor) && !isSupervised {
				return allow
			}
			return p.final
		})
		if len(late.Syscalls) > maxLateRules {
			return Filters{}, fmt.Errorf("%s: %w", name, errTooComplex)
		}
	}
	if in.Request != nil {
		late.Flags = in.Request.Flags
	}
	return Filters{Early: &early.LinuxSeccomp, Late: &late.LinuxSeccomp}, nil
}

// outcome is a region with what the table says of it, and what happens once the request has spoken too.
type outcome struct {
	region       region
	floor, final action
}

// decideCall returns a call's outcomes under the table alone, and under both the table and the request.
func decideCall(table, request ruleSet) (alone, both []outcome, err error) {
	if len(table.rules) == 0 && len(request.rules) == 0 { // nearly every call
		both = []outcome{{floor: table.otherwise, final: stricter(table.otherwise, request.otherwise)}}
		return both, both, nil
	}
	floor, err := table.partition(region{})
	if err != nil {
		return nil, nil, err
	}
	stops := func(r rule) bool { return strictness[r.action.kind] > strictness[specs.ActErrno] }
	onlyFails := !stops(when(request.otherwise)) && !slices.ContainsFunc(request.rules, stops)
	alone, both = make([]outcome, 0, len(floor)), make([]outcome, 0, len(floor))
	cut := 0
	for _, f := range floor {
		whole := outcome{f.region, f.action, f.action}
		alone = append(alone, whole)
		if !f.action.runs() && onlyFails {
			both = append(both, whole)
			continue
		}
		pieces, err := request.partition(f.region)
		if err != nil {
			return nil, nil, err
		}
		// Pieces that all end alike leave no rule, but they were work too.
		cut += len(pieces)
		if cut > 2*maxRegions {
			return nil, nil, errTooComplex
		}
		whole.final = stricter(f.action, pieces[0].action)
		if !slices.ContainsFunc(pieces, func(p piece) bool { return stricter(f.action, p.action) != whole.final }) {
			both = append(both, whole)
			continue
		}
		for _, p := range pieces {
			both = append(both, outcome{p.region, f.action, stricter(f.action, p.action)})
		}
		if len(both) > maxRegions {
			return nil, nil, errTooComplex
		}
	}
	return alone, both, nil
}

// stricter combines the table's action with the request's. Where both only fail a call the
// table's way stands: a request's EPERM would hide a watched call and stop fallbacks from an absent one.
func stricter(floor, request action) action {
	if floor == supervise && strictness[request.kind] < strictness[specs.ActTrace] {
		return floor
	}
	if floor.runs() || floor != kill && strictness[request.kind] > strictness[specs.ActErrno] {
		return request
	}
	return floor
}

// earlyShare is the part of the table's action that cannot get in libcontainer's way.
func earlyShare(name string, floor action) action {
	if floor.kind == watch.kind || floor == absent && slices.Contains(setupOnly, name) {
		return allow
	}
	return floor
}

// unwatched makes an action fit for a filter that has no listener.
func unwatched(act action) action {
	switch {
	case act == watch, act == supervise:
		return absent
	case act.kind == watch.kind: // a report
		return fail(act.errno)
	}
	return act
}

// filter collects disjoint rules in the OCI format.
type filter struct {
	specs.LinuxSeccomp
	otherwise     action
	unconditional map[action]int // the index of the one rule for each action that has no conditions
}

func newFilter(otherwise action) *filter {
	return &filter{
		LinuxSeccomp:  specs.LinuxSeccomp{DefaultAction: otherwise.kind, DefaultErrnoRet: otherwise.errnoRet()},
		otherwise:     otherwise,
		unconditional: map[action]int{},
	}
}

func (f *filter) add(name string, outcomes []outcome, decide func(outcome) action) {
	first := decide(outcomes[0])
	if !slices.ContainsFunc(outcomes, func(p outcome) bool { return decide(p) != first }) {
		f.addRule(name, region{}, first)
		return
	}
	for _, p := range outcomes {
		f.addRule(name, p.region, decide(p))
	}
}

func (f *filter) addRule(name string, where region, act action) {
	if act == f.otherwise {
		return
	}
	if where == (region{}) {
		if i, ok := f.unconditional[act]; ok {
			f.Syscalls[i].Names = append(f.Syscalls[i].Names, name)
			return
		}
		f.unconditional[act] = len(f.Syscalls)
	}
	entry := specs.LinuxSyscall{Names: []string{name}, Action: act.kind, ErrnoRet: act.errnoRet()}
	for index, p := range where {
		if p.mask != 0 {
			entry.Args = append(entry.Args, specs.LinuxSeccompArg{
				Index: uint(index), Op: specs.OpMaskedEqual, Value: p.mask, ValueTwo: p.value,
			})
		}
	}
	f.Syscalls = append(f.Syscalls, entry)
}

func (a action) errnoRet() *uint {
	if a.kind == specs.ActErrno || a.kind == specs.ActTrace {
		return new(a.errno)
	}
	return nil
}
