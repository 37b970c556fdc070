package explain

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// nodeHeading comes before a copy of the line that threw, a caret and the error.
	nodeHeading = regexp.MustCompile(`(\S+):(\d+)$`)
	nodeFrame   = regexp.MustCompile(`^\s+at (?:.*\()?([^()]+):(\d+):\d+\)?(?: \{)?$`)
	nodeFatal   = regexp.MustCompile(`^FATAL ERROR: .*out of memory`)
)

func nodeProblems(source listing, printed output) []problem {
	return ifFound(nodeUncaught(source, printed))
}

func nodeUncaught(source listing, stderr output) problem {
	if slices.ContainsFunc(stderr, nodeFatal.MatchString) {
		return problem{message: "JavaScript heap out of memory"}
	}
	for i := len(stderr) - 4; i >= 0; i-- {
		m := nodeHeading.FindStringSubmatch(stderr[i])
		caret := stderr[i+2]
		if m == nil || indentation(stderr[i]) > 0 || strings.Trim(caret, " \t^") != "" {
			continue
		}
		p := problem{place: source.firstFrame(stderr[i:], nodeFrame), message: stderr[i+3:].firstUnindented()}
		if source.isNamed(m[1]) {
			p.place = place{number(m[2]), underCaret(stderr[i+1], caret)}
		}
		return p
	}
	return problem{}
}
