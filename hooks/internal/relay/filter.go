package relay

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"unicode"
	"unicode/utf8"
)

// maxLine bounds what is held back. A longer line is withheld, since a pattern could not see it whole.
const maxLine = 64 << 10

// What stands in the place of what is withheld.
const (
	binaryNotice   = "[binary output withheld]\n"
	overlongNotice = "[overlong line withheld]\n"
	redactedNotice = "[redacted]"
)

// escapes matches a terminal's control sequences, and its control strings up to their end or the line's.
const escapes = `\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])`

// rules are shared by a container's streams.
type rules struct {
	escapes *regexp.Regexp
	redact  []*regexp.Regexp
}

func compileRules(patterns []string) (*rules, error) {
	r := &rules{escapes: regexp.MustCompile(escapes)}
	for _, pattern := range patterns {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return nil, err
		}
		r.redact = append(r.redact, compiled)
	}
	return r, nil
}

// filter passes on one stream as lines of plain text.
type filter struct {
	*rules
	out io.Writer

	line       []byte
	isOverlong bool
	wasBinary  bool
}

func (f *filter) Write(data []byte) (int, error) {
	var passed []byte
	for piece := range bytes.Lines(data) {
		f.isOverlong = f.isOverlong || len(f.line)+len(piece) > maxLine
		if !f.isOverlong {
			f.line = append(f.line, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			passed = append(passed, f.finishLine()...)
		}
	}
	if len(passed) == 0 {
		return len(data), nil
	}
	_, err := f.out.Write(passed)
	return len(data), err
}

// Close passes on a last line that has no end.
func (f *filter) Close() error {
	if len(f.line) == 0 && !f.isOverlong {
		return nil
	}
	_, err := f.out.Write(f.finishLine())
	return err
}

func (f *filter) finishLine() []byte {
	line, isOverlong, wasBinary := f.line, f.isOverlong, f.wasBinary
	f.line, f.isOverlong, f.wasBinary = f.line[:0], false, false
	switch {
	case isOverlong:
		return []byte(overlongNotice)
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		f.wasBinary = true
		if wasBinary {
			return nil
		}
		return []byte(binaryNotice)
	}
	// What is invisible goes first, or it could split a secret so that no pattern sees it.
	text, hasEnd := bytes.CutSuffix(line, []byte("\n"))
	if bytes.IndexByte(text, 0x1b) >= 0 {
		text = f.escapes.ReplaceAll(text, nil)
	}
	text = f.redacted(bytes.Map(dropInvisible, text))
	if hasEnd {
		text = append(text, '\n')
	}
	return text
}

// redacted matches every pattern against the same text, so that one's replacement cannot hide the rest of
// another's match.
func (r *rules) redacted(text []byte) []byte {
	var spans [][]int
	for _, pattern := range r.redact {
		spans = append(spans, pattern.FindAllIndex(text, -1)...)
	}
	slices.SortFunc(spans, func(a, b []int) int { return a[0] - b[0] })
	var out []byte
	done := 0
	for _, span := range spans {
		if span[0] == span[1] {
			continue
		}
		if span[0] > done || out == nil {
			out = append(append(out, text[done:span[0]]...), redactedNotice...)
		}
		done = max(done, span[1])
	}
	return append(out, text[done:]...)
}

func dropInvisible(r rune) rune {
	if r != '\t' && (unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp)) {
		return -1
	}
	return r
}
