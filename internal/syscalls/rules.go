package syscalls

import (
	"errors"
	"math/bits"
	"syscall"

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
	absent = fail(syscall.ENOSYS)
)

func fail(errno syscall.Errno) action { return action{specs.ActErrno, uint(errno)} }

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
	var pieces []piece
	undecided := []region{whole}
	for _, r := range s.rules {
		matched := undecided
		undecided = nil
		for _, c := range r.conditions {
			var missed []region
			matched, missed = c.split(matched)
			undecided = append(undecided, missed...)
			if len(pieces)+len(matched)+len(undecided) > maxRegions {
				return nil, errTooComplex
			}
		}
		for _, part := range matched {
			pieces = append(pieces, piece{part, r.action})
		}
	}
	for _, part := range undecided {
		pieces = append(pieces, piece{part, s.otherwise})
	}
	return pieces, nil
}

// split divides regions into the parts where the condition holds and the parts where it fails.
func (c condition) split(regions []region) (holds, fails []region) {
	fails = regions
	for _, p := range c.anyOf {
		var rest []region
		for _, r := range fails {
			have := &r[c.arg]
			if (have.value^p.value)&have.mask&p.mask != 0 {
				rest = append(rest, r)
				continue
			}
			// Fix the pattern's bits one by one. The other value of each is a part that fails.
			for free := p.mask &^ have.mask; free != 0; free = p.mask &^ have.mask {
				bit := uint64(1) << (bits.Len64(free) - 1)
				have.mask |= bit
				have.value |= ^p.value & bit
				rest = append(rest, r)
				have.value ^= bit
			}
			holds = append(holds, r)
		}
		fails = rest
	}
	if c.negated {
		return fails, holds
	}
	return holds, fails
}
