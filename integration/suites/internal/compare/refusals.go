package compare

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Refusal names cases that we fail by design.
type Refusal struct {
	// Cases is a regular expression that matches their names.
	Cases string
	// Says is a part of each failure's detail, so that a bug cannot hide behind the refusal.
	Says string
	Why  string
	// Always is set if no profile can permit it.
	Always bool
}

func neverPermitted(refusals []Refusal) []Refusal {
	return slices.DeleteFunc(slices.Clone(refusals), func(r Refusal) bool { return !r.Always })
}

// judgement says what became of the cases that runc passes.
type judgement struct {
	passed, refused, failed int
	// excused counts the refused cases by their reason.
	excused map[string]int
	// problems is empty only if the refusals are exactly what runc passes and we do not.
	problems []string
}

func (j *judgement) problem(format string, args ...any) {
	j.problems = append(j.problems, fmt.Sprintf(format, args...))
}

func judge(control, ours Results, refusals []Refusal) judgement {
	j := judgement{excused: map[string]int{}}
	names := slices.Sorted(maps.Keys(control))
	listed := map[string]bool{}
	for _, refusal := range refusals {
		pattern, isBorneOut := regexp.MustCompile(refusal.Cases), false
		for _, name := range names {
			if listed[name] || !pattern.MatchString(name) {
				continue
			}
			outcome := ours.of(name)
			isRefused := !outcome.Passed && strings.Contains(outcome.Detail, refusal.Says)
			// A case that runc fails bears an entry out too, since runc may pass it on another machine.
			isBorneOut = isBorneOut || isRefused
			switch {
			case !control[name].Passed:
			case isRefused:
				listed[name] = true
				j.excused[refusal.Why]++
			case outcome.Passed:
				j.problem("%s\nis listed as refused, but passes", name)
			}
		}
		if !isBorneOut {
			j.problem("the entry %q is stale: none of its cases fails and says %q", refusal.Cases, refusal.Says)
		}
	}

	for _, name := range names {
		switch outcome := ours.of(name); {
		case !control[name].Passed:
		case outcome.Passed:
			j.passed++
		case listed[name]:
			j.refused++
		default:
			j.failed++
			j.problem("%s\npasses under runc, but not under hardened:\n%s", name, outcome.Detail)
		}
	}
	return j
}
