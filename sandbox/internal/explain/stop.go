package explain

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/node/budget"
	"hardened/policy"

	"github.com/docker/go-units"
)

const (
	loopAdvice = "Look for a loop whose condition never turns false, or else for a faster algorithm."
	waitAdvice = "It spent that time waiting, not computing. " +
		"Look for a sleep, a read of input that never comes, or threads that wait for each other."
)

// limitAdvice is for the verdicts that loopAdvice does not fit.
var limitAdvice = map[record.Verdict]string{
	record.MemoryExceeded: "Look for a very large array, a growing collection, or a recursion that never ends.",
	record.OutputExceeded: "Look for a loop that prints and never ends, and take out what you print for debugging.",
	record.DiskExceeded:   "Look for a loop that writes to a file and never ends. Deleting a file gives nothing back.",
	record.UploadExceeded: "Look for a loop that sends and never ends, or a large file in a request.",
}

// LimitsOf returns the zero value for a report that has none.
func LimitsOf(report record.Report) policy.Limits { return *cmp.Or(report.Limits, &policy.Limits{}) }

// explainStop covers the ends that the sandbox brought about, where what was printed does not matter.
func explainStop(subject string, report record.Report) (Explanation, bool) {
	switch _, isBudget := budget.ByVerdict(report.Verdict); {
	case report.Verdict == record.Exited, report.Verdict == record.Signaled:
		return Explanation{}, false
	case report.Verdict == record.PolicyViolation:
		return explainViolation(subject, report), true
	case report.Verdict == record.MemoryExceeded, isBudget:
		return explainLimit(subject, report), true
	}
	return Explanation{
		Kind:    SandboxFailure,
		Summary: sentence("The sandbox could not see this run through: " + tidy(report.Reason)),
		Advice:  "This says nothing about your program. Try again, and tell whoever runs the service if it goes on.",
	}, true
}

func explainLimit(subject string, report record.Report) Explanation {
	const usedUp = " when it had used up its "
	limits := LimitsOf(report)
	why := ": " + tidy(report.Reason) // a command's own time limit, or the node's memory, is not among the limits
	switch report.Cause {
	case codes.Memory:
		why = usedUp + amount(budget.Bytes, limits.Memory) + " of memory"
	case codes.Budget:
		spent, _ := budget.ByVerdict(report.Verdict)
		why = usedUp + amount(spent.Unit(), spent.Limit(&limits)) + " of " + spent.Noun
	}
	advice := cmp.Or(limitAdvice[report.Verdict], loopAdvice)
	if report.Verdict == record.Timeout && report.Usage.CPUMS < report.Usage.WallMS/10 {
		advice = waitAdvice
	}
	return Explanation{Kind: BudgetSpent, Summary: sentence(subject + " was stopped" + why), Advice: advice}
}

func amount(unit budget.Unit, limit int64) string {
	switch unit {
	case budget.Bytes:
		return units.CustomSize("%.4g %s", float64(limit), 1024, []string{"bytes", "KiB", "MiB", "GiB", "TiB"})
	case budget.Milliseconds:
		return fmt.Sprintf("%g s", float64(limit)/1000)
	}
	return unit.Format(limit)
}
