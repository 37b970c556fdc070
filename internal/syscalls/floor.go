package syscalls

import (
	"slices"
	"sync"
)

// unconditional maps each listed call that needs no argument check to its action.
var unconditional = sync.OnceValue(func() map[string]action {
	actions := make(map[string]action, len(allowed)+len(watched)+len(fatal))
	for act, names := range map[action][]string{allow: allowed, watch: watched, kill: fatal} {
		for _, name := range names {
			actions[name] = act
		}
	}
	return actions
})

// floorRules returns what the table, widened by a profile's permitted calls, does with a call.
func floorRules(name string, permitted []string) ruleSet {
	if slices.Contains(permitted, name) && WhyNeverPermitted(name) == "" {
		return ruleSet{otherwise: allow}
	}
	if set, ok := narrowed[name]; ok {
		return set
	}
	if act, ok := unconditional()[name]; ok {
		return ruleSet{otherwise: act}
	}
	return ruleSet{otherwise: absent}
}

// Runs reports whether the table, widened by a profile's permitted calls, lets a call run with these arguments.
func Runs(name string, args [6]uint64, permitted []string) bool {
	set := floorRules(name, permitted)
	for _, r := range set.rules {
		if r.applies(args) {
			return r.action.runs()
		}
	}
	return set.otherwise.runs()
}

// IsFatal reports whether making the call ends the container.
func IsFatal(name string) bool { return slices.Contains(fatal, name) }

// WhyNeverPermitted says why no profile may permit the call, or returns "" if one may.
func WhyNeverPermitted(name string) string {
	if IsFatal(name) {
		return "it is a fatal call"
	}
	return neverWidened[name]
}
