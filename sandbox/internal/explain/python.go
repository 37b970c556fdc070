package explain

import "regexp"

var (
	pythonFrame = regexp.MustCompile(`^  File "(.+)", line (\d+)`)
	// pythonApology is py_compile's form for an error of indentation.
	pythonApology = regexp.MustCompile(`^Sorry: (.+) \((.+), line (\d+)\)`)
)

func pythonProblems(source listing, printed output) []problem {
	if _, m := printed.last(pythonApology); m != nil {
		return []problem{{place: source.lineIn(m[2], m[3]), message: m[1]}}
	}
	return ifFound(pythonUncaught(source, printed))
}

// pythonUncaught reads the last traceback from its innermost frame, which comes last.
func pythonUncaught(source listing, stderr output) problem {
	innermost, m := stderr.last(pythonFrame)
	if m == nil {
		return problem{}
	}
	p := problem{message: stderr[innermost:].firstUnindented()}
	for i := innermost; indentation(stderr.get(i)) > 0 && p.line == 0; i-- {
		if m := pythonFrame.FindStringSubmatch(stderr[i]); m != nil && source.isNamed(m[1]) {
			p.place = place{number(m[2]), underCaret(stderr.get(i+1), stderr.get(i+2))}
		}
	}
	return p
}
