package syscalls

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// maxConditions bounds the work of a merger. Docker's own filter has fewer than a dozen.
const maxConditions = 256

var errTooManyConditions = fmt.Errorf(
	"it has more than %d conditions on arguments, counted for each call that they are about", maxConditions)

// strictness is the kernel's ranking of the actions that a request may use.
var strictness = map[specs.LinuxSeccompAction]int{
	specs.ActAllow: 0, specs.ActLog: 1, specs.ActTrace: 2, specs.ActErrno: 3, specs.ActTrap: 4,
	specs.ActKill: 5, specs.ActKillThread: 5, specs.ActKillProcess: 6,
}

// requestFilter is a request's own filter, read the way runc and libseccomp read it.
type requestFilter struct {
	byName    map[string]ruleSet
	otherwise action
	newest    int // the highest call number that it names
}

func parseRequest(arch Arch, filter *specs.LinuxSeccomp) (*requestFilter, error) {
	if filter == nil || filter.DefaultAction == "" && len(filter.Syscalls) == 0 {
		return &requestFilter{otherwise: allow}, nil
	}
	otherwise, err := parseAction(filter.DefaultAction, filter.DefaultErrnoRet)
	if err != nil {
		return nil, err
	}
	request := &requestFilter{byName: make(map[string]ruleSet, len(arch.names())), otherwise: otherwise}
	conditions := 0
	for _, entry := range filter.Syscalls {
		conditions += len(entry.Args) * max(len(entry.Names), 1)
		if conditions > maxConditions {
			return nil, errTooManyConditions
		}
		if err := request.add(entry); err != nil {
			return nil, err
		}
	}
	for number, name := range arch.All() {
		if set, ok := request.byName[name]; ok {
			request.newest = number
			// libseccomp leaves overlapping conditions undefined. The strictest wins here.
			slices.SortStableFunc(set.rules, func(a, b rule) int {
				return cmp.Compare(strictness[b.action.kind], strictness[a.action.kind])
			})
		}
	}
	return request, nil
}

func (f *requestFilter) add(entry specs.LinuxSyscall) error {
	act, err := parseAction(entry.Action, entry.ErrnoRet)
	if err != nil {
		return err
	}
	rules, err := parseRules(act, entry.Args)
	if err != nil {
		return err
	}
	for _, name := range entry.Names {
		if name == "" {
			return errors.New("empty string is not a valid syscall")
		}
		set, seen := f.byName[name]
		switch {
		case !seen && act == f.otherwise:
			set = ruleSet{otherwise: act}
		case act == f.otherwise, seen && set.otherwise != f.otherwise:
			// A rule that repeats the default is dropped, and an earlier one without conditions stands.
		case len(rules) == 0:
			set = ruleSet{otherwise: act}
		default:
			set = ruleSet{append(set.rules, rules...), f.otherwise}
		}
		f.byName[name] = set
	}
	return nil
}

// rules returns what the request does with a call.
func (f *requestFilter) rules(number int, name string) ruleSet {
	if set, ok := f.byName[name]; ok {
		return set
	}
	// The filter's author cannot have known of a newer call, so its callers must be able to fall back.
	if number > f.newest && strictness[f.otherwise.kind] >= strictness[specs.ActErrno] {
		return ruleSet{otherwise: absent}
	}
	return ruleSet{otherwise: f.otherwise}
}

// AlsoDenied lists the calls that the monitor hears of, and that a request's filter would deny even if they were
// permitted.
func AlsoDenied(arch Arch, filter *specs.LinuxSeccomp) (names []string) {
	request, err := parseRequest(arch, filter)
	if err != nil || filter == nil {
		return nil
	}
	denies := func(r rule) bool { return !r.action.runs() }
	for number, name := range arch.All() {
		_, isNarrowed := narrowed[name]
		if unconditional()[name] != watch && !isNarrowed && reported(name) == nil {
			continue
		}
		if own := request.rules(number, name); !own.otherwise.runs() || slices.ContainsFunc(own.rules, denies) {
			names = append(names, name)
		}
	}
	return names
}

func parseAction(kind specs.LinuxSeccompAction, errno *uint) (action, error) {
	if kind == specs.ActNotify {
		return action{}, errors.New("it wants a listener (SCMP_ACT_NOTIFY), and a process can have only the monitor's")
	}
	if _, ok := strictness[kind]; !ok {
		return action{}, fmt.Errorf("unknown action %q", kind)
	}
	switch takesErrno := kind == specs.ActErrno || kind == specs.ActTrace; {
	case !takesErrno && errno != nil:
		return action{}, fmt.Errorf("errnoRet is only supported for SCMP_ACT_ERRNO and SCMP_ACT_TRACE actions, "+
			"and not %s; so is defaultErrnoRet", kind)
	case !takesErrno:
		return action{kind: kind}, nil
	case errno == nil:
		return action{kind, eperm}, nil
	}
	return action{kind, *errno}, nil
}

// parseRules joins an entry's conditions with "and", unless two are about the
// same argument: runc then joins them all with "or".
func parseRules(act action, args []specs.LinuxSeccompArg) ([]rule, error) {
	var (
		all      []condition
		each     []rule
		used     [len(region{})]bool
		repeated bool
	)
	for _, arg := range args {
		c, err := parseCondition(arg)
		if err != nil {
			return nil, err
		}
		repeated = repeated || used[c.arg]
		used[c.arg] = true
		all = append(all, c)
		each = append(each, when(act, c))
	}
	if repeated || len(all) == 0 {
		return each, nil
	}
	return []rule{when(act, all...)}, nil
}

func parseCondition(arg specs.LinuxSeccompArg) (condition, error) {
	if arg.Index >= uint(len(region{})) {
		return condition{}, fmt.Errorf("a system call has no argument %d", arg.Index)
	}
	c := condition{arg: arg.Index}
	switch arg.Op {
	case specs.OpMaskedEqual:
		c = hasBits(arg.Index, arg.Value, arg.ValueTwo)
	case specs.OpEqualTo, specs.OpNotEqual:
		c = is(arg.Index, arg.Value)
		c.negated = arg.Op == specs.OpNotEqual
	case specs.OpLessThan, specs.OpGreaterEqual:
		c.anyOf = firstDifferingAt(arg.Value, arg.Value)
		c.negated = arg.Op == specs.OpGreaterEqual
	case specs.OpGreaterThan, specs.OpLessEqual:
		c.anyOf = firstDifferingAt(arg.Value, ^arg.Value)
		c.negated = arg.Op == specs.OpLessEqual
	default:
		return condition{}, fmt.Errorf("unknown comparison %q", arg.Op)
	}
	return c, nil
}

// firstDifferingAt matches the numbers whose highest bit that differs from value is one of
// the given bits. At value's set bits those are the smaller numbers, at its clear bits the larger.
func firstDifferingAt(value, positions uint64) []pattern {
	var patterns []pattern
	for bit := uint64(1) << 63; bit != 0; bit >>= 1 {
		if positions&bit != 0 {
			mask := ^(bit - 1)
			patterns = append(patterns, pattern{mask, (value ^ bit) & mask})
		}
	}
	return patterns
}
