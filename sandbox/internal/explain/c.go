package explain

import (
	"regexp"
	"strings"
)

var (
	gccMessage = regexp.MustCompile(`^([^:]+):(\d+):(?:(\d+):)? (?:fatal )?(error|warning): (.+)`)
	gccCause   = regexp.MustCompile(
		`^(?:In file included from |\s+from )?([^:]+):(\d+)(?::(\d+))?(?:[:,]$|:\s+required from here)`)
	linkerMessage = regexp.MustCompile(
		`(?:([^: ]+):(\d+):(?:\(.*\):)? )?((?:undefined reference to|multiple definition of) [^;]+)`)

	failedAssertion = regexp.MustCompile(`([^: ]+):(\d+): .*(Assertion .* failed)`)
	thrown          = regexp.MustCompile(`terminate called after throwing an instance of '(.+)'`)
	libcComplaint   = regexp.MustCompile(`\*\*\* .+ detected \*\*\*|(free|malloc|realloc|munmap_chunk)\(\): .+` +
		`|double free or corruption.*|terminate called without.*`)
)

func gccProblems(source listing, printed output) (problems []problem) {
	// An error within a header is put down to the line that led there.
	var cause place
	for _, line := range printed {
		if m := gccMessage.FindStringSubmatch(line); m != nil {
			p := problem{place: cause, message: m[5], isWarning: m[4] == "warning"}
			if source.isNamed(m[1]) {
				p.place = place{number(m[2]), inCells(number(m[3]))}
				cause = place{}
			}
			problems = append(problems, p)
		} else if m := gccCause.FindStringSubmatch(line); m != nil && source.isNamed(m[1]) {
			cause = place{number(m[2]), inCells(number(m[3]))}
		} else if m := linkerMessage.FindStringSubmatch(line); m != nil && indentation(line) == 0 {
			problems = append(problems, problem{place: source.lineIn(m[1], m[2]), message: m[3]})
		}
	}
	return problems
}

// cUncaught reads the last words of the C and C++ libraries before they abort.
func cUncaught(source listing, stderr output) problem {
	// Those are its last lines, and anything before is the program's own.
	for i := max(len(stderr)-3, 0); i < len(stderr); i++ {
		if m := failedAssertion.FindStringSubmatch(stderr[i]); m != nil {
			return problem{place: source.lineIn(m[1], m[2]), message: m[3]}
		}
		if m := thrown.FindStringSubmatch(stderr[i]); m != nil {
			if what, ok := strings.CutPrefix(stderr.get(i+1), "  what():  "); ok && what != m[1] {
				m[1] += ": " + what
			}
			return problem{message: "uncaught " + m[1]}
		}
		if message := libcComplaint.FindString(stderr[i]); message != "" {
			return problem{message: strings.Trim(message, "* ")}
		}
	}
	return problem{}
}
