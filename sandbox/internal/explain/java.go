package explain

import (
	"regexp"
	"strings"
)

var (
	javacMessage  = regexp.MustCompile(`^([^:]+):(\d+): (error|warning): (.+)`)
	javacSymbol   = regexp.MustCompile(`^\s+symbol:\s+(.+)`)
	javaException = regexp.MustCompile(`(?:Exception in thread ".*?" |^Caused by: )(?:java\.\w+\.)?(.+)`)
	javaFrame     = regexp.MustCompile(`^\tat .*\(([^:()]+):(\d+)\)`)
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
	if i := stderr.last(javaException.MatchString); i >= 0 {
		return problem{place: source.firstFrame(stderr[i:], javaFrame), message: javaException.FindStringSubmatch(stderr[i])[1]}
	}
	if message, isLaunchers := strings.CutPrefix(stderr.get(0), "Error: "); isLaunchers && strings.Contains(strings.ToLower(message), "main") {
		message, _, _ = strings.Cut(message, ", please")
		return problem{message: message}
	}
	return problem{}
}
