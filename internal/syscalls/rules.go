package syscalls

import (
	"errors"
	"math/bits"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// action is what a filter does with a call. errno counts only for ActErrno and ActTrace.
type action struct {
	kind  specs.LinuxSeccompAction
	errno uint
}

var (
	allow  = action{kind: specs.ActAllow}
	watch  = action{kind: specs.ActNotify}
	kill   = action{kind: specs.ActKillProcess}
	absent = fail(enosys)
)

// runs reports whether the table lets a call through, if only after the monitor's word.
func (a action) runs() bool { return a == allow || a == supervise }

func fail(errno uint) action { return action{specs.ActErrno, errno} }

// pattern matches the values v for which v&mask == value.
type pattern struct{ mask, value uint64 }

// condition holds when an argument matches one of some disjoint patterns, or, if negated, none.
type condition struct {
	arg     uint
	anyOf   []pattern
	negated bool
}

func hasBits(arg uint, mask, value uint64) condition {
	return condition{arg: arg, anyOf: []pattern{{mask, value & mask}}}
}

func is(arg uint, value uint64) condition { return hasBits(arg, ^uint64(0), value) }

// intIs compares only the low half of a register, as the kernel does for an int.
func intIs(arg uint, value uint32) condition { return hasBits(arg, 1<<32-1, uint64(value)) }

// rule applies when all of its conditions hold.
type rule struct {
	conditions []condition
	action     action
}

func when(act action, conditions ...condition) rule { return rule{conditions, act} }

// ruleSet decides one call: by the first rule that applies, or otherwise.
type ruleSet struct {
	rules     []rule
	otherwise action
}

// region is the set of argument lists that match one pattern per argument. It is also
// what one libseccomp rule can express. The zero region holds every argument list.
type region [6]pattern

// piece is a region in which a call has one outcome.
type piece struct {
	region region
	action action
}

// maxRegions bounds the work that the conditions of one call can cause.
const maxRegions = 2048

var errTooComplex = errors.New("its argument conditions are too complex")

// partition cuts a region into disjoint pieces by outcome. libseccomp has no order among
// rules and no "otherwise" for one call, so only disjoint rules mean the same to it as to us.
func (s ruleSet) partition(whole region) ([]piece, error) {
	var (
		pieces []piece
		decide func(part region, rules []rule)
		test   func(part region, conditions []condition, rules []rule)
	)
	decide = func(part region, rules []rule) {
		if len(rules) == 0 {
			pieces = append(pieces, piece{part, s.otherwise})
		} else if len(pieces) <= maxRegions {
			test(part, rules[0].conditions, rules)
		}
	}
	// test checks what is left of the first rule's conditions.
	test = func(part region, conditions []condition, rules []rule) {
		if len(conditions) == 0 {
			pieces = append(pieces, piece{part, rules[0].action})
			return
		}
		c := conditions[0]
		part.split(c.arg, c.anyOf, func(smaller region, matches bool) {
			if matches == c.negated {
				decide(smaller, rules[1:])
			} else if len(pieces) <= maxRegions {
				test(smaller, conditions[1:], rules)
			}
		})
	}
	decide(whole, s.rules)
	if len(pieces) > maxRegions {
		return nil, errTooComplex
	}
	return pieces, nil
}

// split visits disjoint parts of the region, in each of which an argument either matches one of the patterns or none.
func (r region) split(arg uint, patterns []pattern, visit func(part region, matches bool)) {
	have := &r[arg]
	for i, p := range patterns {
		if (have.value^p.value)&have.mask&p.mask != 0 {
			continue
		}
		// Fix the pattern's bits one by one. The other value of each is a part that does not match it.
		for free := p.mask &^ have.mask; free != 0; free = p.mask &^ have.mask {
			bit := uint64(1) << (bits.Len64(free) - 1)
			have.mask |= bit
			have.value |= ^p.value & bit
			r.split(arg, patterns[i+1:], visit)
			have.value ^= bit
		}
		visit(r, true)
		return
	}
	visit(r, false)
}
