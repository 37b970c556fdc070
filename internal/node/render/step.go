package render

import "hardened/hooks/record"

// StepNotice returns the lines that end the output of a build step. They are none if it was neither denied anything
// nor killed.
func StepNotice(r record.Report, withDenials bool) string {
	// BuildKit repeats only the last ten lines of a step that has failed.
	const mostListed = 3
	wasKilled := r.Verdict != record.Exited && r.Verdict != record.Signaled
	if len(r.Denials) == 0 && !wasKilled {
		return ""
	}
	var p page
	if withDenials {
		listed := r.Denials[:min(len(r.Denials), mostListed)]
		for _, d := range listed {
			p.line("hardened: denied %s", describe(d))
		}
		if more := len(r.Denials) - len(listed); more > 0 {
			p.line("hardened: and %d more", more)
		}
	}
	p.line("hardened: for the reason and the fix, run: hardened why %s", r.Query())
	return p.String()
}
