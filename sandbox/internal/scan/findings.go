package scan

import (
	"cmp"
	"hardened/internal/plaintext"
	"slices"
	"strings"
)

const (
	// maxFindings is for each class, so that ambiguous lines cannot crowd out a suspicious one.
	maxFindings = 25
	maxCode     = 160
)

// findings collects those of one source, and keeps one for each rule on each line.
type findings struct {
	lines      []string
	lineStarts []int
	byClass    map[Class][]Finding
}

func newFindings(text string) *findings {
	f := &findings{lines: strings.SplitAfter(text, "\n"), byClass: map[Class][]Finding{}}
	start := 0
	for _, line := range f.lines {
		f.lineStarts = append(f.lineStarts, start)
		start += len(line)
	}
	return f
}

// add notes evidence at a byte of the source, unless the rule is nil.
func (f *findings) add(rule *rule, evidence string, at int) {
	if rule == nil {
		return
	}
	line, _ := slices.BinarySearch(f.lineStarts, at+1)
	kept := f.byClass[rule.class]
	isSame := func(k Finding) bool { return k.Line == line && k.Rule == rule.name }
	if len(kept) == maxFindings || slices.ContainsFunc(kept, isSame) {
		return
	}
	finding := rule.finding(evidence)
	finding.Line = line
	finding.Code = plaintext.Line(plaintext.Clip(strings.TrimSpace(f.lines[line-1]), maxCode))
	f.byClass[rule.class] = append(kept, finding)
}

func (f *findings) result() Result {
	result := Result{Class: Plain, Findings: []Finding{}}
	for _, class := range []Class{Ambiguous, Suspicious} {
		if kept := f.byClass[class]; len(kept) > 0 {
			result.Class = class
			result.Findings = append(result.Findings, kept...)
		}
	}
	slices.SortStableFunc(result.Findings, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
	return result
}
