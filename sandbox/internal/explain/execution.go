package explain

import (
	"fmt"
	"hardened/hooks/record"
	"syscall"
)

// Execution explains a program's end.
func Execution(run Run) Explanation {
	if stop, ok := explainStop("Your program", run.Report); ok {
		return stop
	}
	if IsSuccess(run.Report) {
		const summary = "Your program ran to its end."
		return Explanation{Kind: Success, Summary: summary, Advice: listDenials(run.Report.Denials)}
	}
	listing := newListing(run.Source)
	stderr := splitLines(run.Stderr[max(len(run.Stderr)-maxRead, 0):])
	uncaught := languageNamed(run.Source.Language).uncaught(listing, stderr)
	if uncaught.line == 0 && run.Crash != nil {
		uncaught.place = run.Crash.locate(run.Binary, listing)
	}
	explanation := explainExit(run.Report)
	if uncaught.message != "" {
		explanation = listing.explain(Exception, "Your program stopped", uncaught, runtimeAdvice.on(uncaught.message))
	} else if crash := run.crash(); crash != nil {
		cause, advice := crash.describe()
		uncaught.message = cause
		explanation = listing.explain(Signal, "Your program crashed", uncaught, advice)
	}
	return blameDenials(explanation, run.Report.Denials, stderr)
}

// IsSuccess reports whether a program exited with code 0.
func IsSuccess(report record.Report) bool {
	return report.Verdict == record.Exited && report.ExitCode != nil && *report.ExitCode == 0
}

// crash prefers the handler's word: a container's first process cannot signal itself, so its abort ends as a fault.
func (r Run) crash() *Crash {
	if r.Crash == nil && r.Report.Signal != 0 {
		return &Crash{signal: syscall.Signal(r.Report.Signal), address: unknownAddress}
	}
	return r.Crash
}

func explainExit(report record.Report) Explanation {
	if report.ExitCode == nil {
		return Explanation{Kind: ExitCode, Summary: sentence("Your program " + tidy(report.Reason))}
	}
	return Explanation{
		Kind:    ExitCode,
		Summary: fmt.Sprintf("Your program exited with code %d.", *report.ExitCode),
		Advice:  "Any code but 0 means a failure. See its standard error, and what it returns or passes to exit.",
	}
}
