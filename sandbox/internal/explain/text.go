package explain

import (
	"hardened/internal/plaintext"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxRead is how much of a compiler's or a program's output is looked at.
	maxRead = 256 << 10
	maxText = 300
)

// output is what a tool printed, by line.
type output []string

func splitLines(text string) output {
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

func (o output) get(i int) string {
	if i < 0 || i >= len(o) {
		return ""
	}
	return o[i]
}

// last returns the index and the submatches of the last line that matches. Those are nil if none does.
func (o output) last(pattern *regexp.Regexp) (int, []string) {
	for i, line := range slices.Backward(o) {
		if m := pattern.FindStringSubmatch(line); m != nil {
			return i, m
		}
	}
	return 0, nil
}

// firstUnindented passes over the code and carets that come before a message.
func (o output) firstUnindented() string {
	for _, line := range o {
		if line != "" && indentation(line) == 0 {
			return line
		}
	}
	return ""
}

// tidy makes a line of unknown origin short and safe to show.
func tidy(text string) string {
	return plaintext.Line(strings.ReplaceAll(plaintext.Clip(strings.TrimSpace(text), maxText), "\t", " "))
}

func sentence(text string) string {
	if strings.TrimRight(text, "?!") != text {
		return text
	}
	return strings.TrimRight(text, ".: ") + "."
}

// number is 0 for digits that are missing or too many.
func number(digits string) int {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0
	}
	return int(n)
}

func join(sentences ...string) string { return strings.TrimSpace(strings.Join(sentences, " ")) }
