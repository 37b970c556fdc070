package explain

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// listing is a source that messages point into.
type listing struct {
	name  string
	lines []string
}

func newListing(source Source) listing {
	return listing{name: path.Base(source.Name), lines: splitLines(strings.TrimSuffix(source.Text, "\n"))}
}

func (l listing) isNamed(file string) bool { return file != "" && path.Base(file) == l.name }

// line returns the nearest line that exists, since a tool puts a missing brace after the last.
func (l listing) line(number int) (int, string) {
	number = min(max(number, 1), len(l.lines))
	return number, l.lines[number-1]
}

// place is where a tool points. Its line is 0 if that is nowhere in the source.
type place struct {
	line   int
	column column
}

// lineIn is nowhere, unless the file is the source.
func (l listing) lineIn(file, line string) place {
	if !l.isNamed(file) {
		return place{}
	}
	return place{line: number(line)}
}

// firstFrame finds the source in a stack trace, given a pattern for a frame's file and line.
func (l listing) firstFrame(trace output, frame *regexp.Regexp) place {
	for _, line := range trace {
		if m := frame.FindStringSubmatch(line); m != nil && l.isNamed(m[1]) {
			return place{line: number(m[2])}
		}
	}
	return place{}
}

// problem is a tool's message, as it was read.
type problem struct {
	place
	message   string
	isWarning bool
}

func (l listing) diagnose(p problem, advice string) Diagnostic {
	number, code := l.line(p.line)
	diagnostic := Diagnostic{Line: number, Severity: Error, Message: tidy(p.message), Advice: advice, Code: tidy(code)}
	if p.isWarning {
		diagnostic.Severity = Warning
	}
	if p.column != nil && number == p.line {
		diagnostic.Column = min(max(p.column(code), 1), utf8.RuneCountInString(code)+1)
	}
	return diagnostic
}

// explain puts everything down to one problem.
func (l listing) explain(kind Kind, opening string, p problem, advice string) Explanation {
	if p.line == 0 {
		return Explanation{Kind: kind, Summary: sentence(opening + ": " + tidy(p.message)), Advice: advice}
	}
	diagnostic := l.diagnose(p, advice)
	summary := sentence(opening + " at line " + strconv.Itoa(diagnostic.Line) + ": " + diagnostic.Message)
	return Explanation{Kind: kind, Summary: summary, Advice: advice, Diagnostics: []Diagnostic{diagnostic}}
}
