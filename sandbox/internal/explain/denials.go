package explain

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/policy"
	"regexp"
	"slices"
	"strings"
)

const maxDenials = 3

var violationAdvice = map[policy.Code]string{
	codes.OneProgram: "A submission is one program, with no network. " +
		"Take out calls such as fork, exec, system, subprocess and socket. Threads are allowed.",
	codes.Write: "Programs here may write no files. Print your results instead.",
}

func explainViolation(subject string, report record.Report) Explanation {
	const otherAdvice = "An ordinary program has no need of this. Take out the code that does it."
	return Explanation{
		Kind:    Denied,
		Summary: sentence(subject + " was stopped for something that the sandbox forbids: it " + tidy(report.Reason)),
		Advice:  cmp.Or(violationAdvice[report.Cause], otherAdvice),
	}
}

// complaint is how the languages word the errors that a denial gives.
var complaint = regexp.MustCompile(`(?i)not permitted|permission denied|read-only file system|unreachable` +
	`|name resolution|UnknownHost|EAI_AGAIN|EPERM|EACCES`)

// blameDenials puts a failure down to a denial only if the program complained of one.
// A cache that could not be written is also denied.
func blameDenials(explanation Explanation, denials []record.Denial, stderr output) Explanation {
	if len(denials) > 0 && slices.ContainsFunc(stderr, complaint.MatchString) {
		explanation.Kind = Denied
		explanation.Advice = "It needs something that programs here may not have."
	}
	explanation.Advice = join(explanation.Advice, listDenials(denials))
	return explanation
}

var denialWords = map[record.DenialKind]string{
	record.SyscallDenial: "a system call",
	record.NetworkDenial: "a connection",
	record.DNSDenial:     "a name lookup",
	record.ExecDenial:    "a program",
	record.WriteDenial:   "a write",
}

func listDenials(denials []record.Denial) string {
	if len(denials) == 0 {
		return ""
	}
	var listed []string
	for _, denial := range denials[:min(len(denials), maxDenials)] {
		listed = append(listed, cmp.Or(denialWords[denial.Kind], "a request")+" ("+tidy(denial.What)+")")
	}
	if more := len(denials) - maxDenials; more > 0 {
		listed = append(listed, fmt.Sprintf("and %d more", more))
	}
	return "The sandbox denied it " + strings.Join(listed, ", ") + "."
}
