// Package scan sorts source code by what it appears to do. It reads names, not behaviour, so a program
// can hide from it: it spares the sandbox obvious work and tells an author early, and is no boundary.
package scan

import "fmt"

// MaxSourceSize is the most that is read. Longer source is ambiguous.
const MaxSourceSize = 1 << 20

// Class is how a source, or one line of it, looks.
type Class string

// The classes, from the mildest.
const (
	// Plain source only seems to compute, read and print.
	Plain Class = "plain"
	// Ambiguous source does something that has both honest and hostile uses, or could not be read.
	Ambiguous Class = "ambiguous"
	// Suspicious source reaches for the kernel, other processes or the machine's secrets.
	Suspicious Class = "suspicious"
)

// Finding is a reason why source is not plain.
type Finding struct {
	// Line counts from 1. It is 0 for a finding about the whole source.
	Line  int   `json:"line"`
	Class Class `json:"class"`
	// Rule names the kind of finding, as "network".
	Rule string `json:"rule"`
	// Why is a phrase for people, as "uses the network (socket)".
	Why string `json:"why"`
	// Code is the line's text, shortened and safe to print.
	Code string `json:"code,omitempty"`
}

// Result is the gravest class among the findings, and those in the order of their lines.
type Result struct {
	Class    Class     `json:"class"`
	Findings []Finding `json:"findings"`
}

var languages = map[string]func(*lexer){
	"c": scanC, "cpp": scanC, "java": scanJava, "python": scanPython,
	"javascript": scanJavaScript, "go": scanGo, "shell": scanShell,
}

// Source scans text in "c", "cpp", "java", "python", "javascript", "go" or "shell". Any other language is ambiguous.
func Source(language, text string) Result {
	scan, isKnown := languages[language]
	switch {
	case !isKnown:
		return unreadSource("there is no scan for " + language)
	case len(text) > MaxSourceSize:
		return unreadSource(fmt.Sprintf("it is over %d KiB", MaxSourceSize>>10))
	}
	l := &lexer{text: text}
	l.findings = newFindings(text)
	scan(l)
	return l.result()
}

func unreadSource(why string) Result {
	return Result{Class: unread.class, Findings: []Finding{unread.finding(why)}}
}
