package explain

import (
	"regexp"
	"strings"
)

// shellMessage is dash's form, or with "line" bash's.
var shellMessage = regexp.MustCompile("^([^:]+): (?:line )?([0-9]+): ([^`].*)")

func shellProblems(source listing, printed output) (problems []problem) {
	for _, line := range printed {
		if m := shellMessage.FindStringSubmatch(line); m != nil && source.isNamed(m[1]) {
			message, isWarning := strings.CutPrefix(m[3], "warning: ")
			problems = append(problems, problem{source.lineIn(m[1], m[2]), message, isWarning})
		}
	}
	return problems
}

// shellUncaught gives the last complaint, since a shell carries on after most.
func shellUncaught(source listing, stderr output) problem {
	problems := shellProblems(source, stderr)
	if len(problems) == 0 {
		return problem{}
	}
	return problems[len(problems)-1]
}
