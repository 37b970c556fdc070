package explain

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/policy"
	"time"

	"github.com/docker/go-units"
)

// explainStop covers the ends that the sandbox brought about, where what was printed does not matter.
func explainStop(subject string, report record.Report) (Explanation, bool) {
	var limits policy.Limits
	if report.Limits != nil {
		limits = *report.Limits
	}
	spent := func(budget, advice string) (Explanation, bool) {
		return Explanation{Kind: BudgetSpent, Summary: fmt.Sprintf("%s was stopped when it had used up its %s.", subject, budget), Advice: advice}, true
	}
	switch report.Verdict {
	case record.Exited, record.Signaled:
		return Explanation{}, false
	case record.CPUExceeded:
		return spent(seconds(limits.CPUMS)+"CPU time", busyAdvice)
	case record.Timeout:
		return spent(seconds(limits.WallMS)+"running time", adviseOnTimeout(report.Usage))
	case record.MemoryExceeded:
		return spent(size(limits.Memory)+"memory", "Look for a very large array, a collection that keeps growing, or a recursion that never ends.")
	case record.OutputExceeded:
		return spent(size(limits.Output)+"output", "Look for a loop that prints and never ends, and take out what you print for debugging.")
	case record.DiskExceeded:
		return spent(size(limits.DiskWrite)+"writes to disk", "Look for a loop that writes to a file and never ends. Deleting a file gives nothing back.")
	case record.PolicyViolation:
		return explainViolation(subject, report), true
	default:
		return Explanation{
			Kind:    SandboxFailure,
			Summary: sentence("The sandbox could not see this run through: " + tidy(report.Reason)),
			Advice:  "This says nothing about your program. Try again, and tell whoever runs the service if it goes on.",
		}, true
	}
}

const busyAdvice = "Look for a loop whose condition never turns false. If there is none, the input needs a faster algorithm."

func adviseOnTimeout(usage record.Usage) string {
	if usage.CPUMS < usage.WallMS/10 {
		return "It spent that time waiting, not computing. Look for a sleep, a read of input that never comes, or threads that wait for each other."
	}
	return busyAdvice
}

// seconds, like size, words a limit as "2 s of ", and one that is unknown as nothing.
func seconds(milliseconds int64) string {
	if milliseconds <= 0 {
		return ""
	}
	return fmt.Sprintf("%g s of ", (time.Duration(milliseconds) * time.Millisecond).Seconds())
}

func size(bytes int64) string {
	if bytes <= 0 {
		return ""
	}
	return units.CustomSize("%.4g %s of ", float64(bytes), 1024, []string{"bytes", "KiB", "MiB", "GiB", "TiB"})
}
