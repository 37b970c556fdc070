package explain

import "regexp"

var (
	javacMessage  = regexp.MustCompile(`^([^:]+):(\d+): (error|warning): (.+)`)
	javacSymbol   = regexp.MustCompile(`^\s+symbol:\s+(.+)`)
	javaException = regexp.MustCompile(`(?:Exception in thread ".*?" |^Caused by: )(?:java\.\w+\.)?(.+)`)
	javaFrame     = regexp.MustCompile(`^\tat .*\(([^:()]+):(\d+)\)`)
	// javaNoMain is the launcher's own complaint.
	javaNoMain = regexp.MustCompile(`^Error: (.*?(?i:main).*?)(?:, please|$)`)
)

func javacProblems(source listing, printed output) (problems []problem) {
	for i, line := range printed {
		m := javacMessage.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		p := problem{place: source.lineIn(m[1], m[2]), message: m[4], isWarning: m[3] == "warning"}
		p.column = underCaret(printed.get(i+1), printed.get(i+2))
		if symbol := javacSymbol.FindStringSubmatch(printed.get(i + 3)); symbol != nil {
			p.message += ": " + symbol[1]
		}
		problems = append(problems, p)
	}
	return problems
}

// javaUncaught gives the deepest cause, which Java prints last.
func javaUncaught(source listing, stderr output) problem {
	if i, m := stderr.last(javaException); m != nil {
		return problem{place: source.firstFrame(stderr[i:], javaFrame), message: m[1]}
	}
	if m := javaNoMain.FindStringSubmatch(stderr.get(0)); m != nil {
		return problem{message: m[1]}
	}
	return problem{}
}
