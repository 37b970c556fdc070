package explain

import (
	"regexp"
	"slices"
	"strings"
)

var (
	goMessage = regexp.MustCompile(`^([^:\s][^:]*):(\d+):(?:(\d+):)? (.+)`)
	goPanic   = regexp.MustCompile(`(?:panic|fatal error): (?:runtime error: )?(.+)`)
	goFrame   = regexp.MustCompile(`^\t(.+):(\d+)(?: |$)`)
)

func goProblems(source listing, printed output) (problems []problem) {
	for _, line := range printed {
		if m := goMessage.FindStringSubmatch(line); m != nil && source.isNamed(m[1]) {
			message, isWarning := strings.CutPrefix(m[4], "warning: ")
			problems = append(problems, problem{place{number(m[2]), inBytes(number(m[3]))}, message, isWarning})
		} else if line != "" && indentation(line) == 0 && !strings.HasPrefix(line, "#") {
			problems = append(problems, problem{message: line})
		}
	}
	return problems
}

func goUncaught(source listing, stderr output) problem {
	i, m := stderr.last(goPanic)
	if m == nil || !slices.ContainsFunc(stderr[i:], goFrame.MatchString) {
		return problem{}
	}
	return problem{place: source.firstFrame(stderr[i:], goFrame), message: m[1]}
}
