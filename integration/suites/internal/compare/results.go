// Package compare runs a suite for runc and for us, and holds us to every case that runc passes.
package compare

import "strings"

// Outcome is how one case went.
type Outcome struct {
	Passed bool
	// Detail is what the suite said of a failure.
	Detail string `json:",omitempty"`
}

// Results has the cases that ran, by name.
type Results map[string]Outcome

// of gives a case that was never reached the detail of its group, which is named by what comes before ": ".
func (r Results) of(name string) Outcome {
	if outcome, ok := r[name]; ok {
		return outcome
	}
	group, _, _ := strings.Cut(name, ": ")
	return Outcome{Detail: "it did not run\n" + r[group].Detail}
}

func (r Results) passed() (count int) {
	for _, outcome := range r {
		if outcome.Passed {
			count++
		}
	}
	return count
}
