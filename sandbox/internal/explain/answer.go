package explain

import (
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Difference compares output with the expected answer, and explains the first line that differs. White space at the
// end of a line or of the output does not count. With a tolerance above zero, lines are compared word by word, and
// numbers may differ by that much, absolutely or relative to the expected one.
func Difference(expected, actual string, tolerance float64) Explanation {
	wrong := func(advice, format string, args ...any) Explanation {
		return Explanation{Kind: WrongAnswer, Summary: fmt.Sprintf(format, args...), Advice: advice}
	}
	expected, actual = trimEnd(expected), trimEnd(actual)
	for number := 1; expected != "" || actual != ""; number++ {
		want, restExpected, _ := strings.Cut(expected, "\n")
		got, restActual, _ := strings.Cut(actual, "\n")
		want, got = trimEnd(want), trimEnd(got)
		switch {
		case want == got || tolerance > 0 && isWithin(tolerance, want, got):
			expected, actual = restExpected, restActual
		case actual == "" && number == 1:
			return wrong("Print the answer to standard output.",
				"Your program printed nothing. The first line should be %q.", excerpt(want, 0))
		case actual == "":
			return wrong("Check that every case is answered, and that no loop stops one step early.",
				"Your output ends too soon. Line %d should be %q.", number, excerpt(want, 0))
		case expected == "":
			return wrong("Print nothing but the answer. Messages for debugging can go to standard error.",
				"Your output goes on after the answer. Line %d is %q.", number, excerpt(got, 0))
		default:
			at := commonPrefix(want, got)
			return wrong(adviseOnLine(want, got),
				"Line %d of your output is %q, but should be %q.", number, excerpt(got, at), excerpt(want, at))
		}
	}
	return Explanation{Kind: Success, Summary: "Your output is the expected answer."}
}

func trimEnd(text string) string { return strings.TrimRightFunc(text, unicode.IsSpace) }

// isWithin takes one word at a time, since a line may have millions.
func isWithin(tolerance float64, want, got string) bool {
	next, stop := iter.Pull(strings.FieldsSeq(got))
	defer stop()
	for wanted := range strings.FieldsSeq(want) {
		if word, _ := next(); word != wanted && !isNear(tolerance, wanted, word) {
			return false
		}
	}
	_, hasMore := next()
	return !hasMore
}

func isNear(tolerance float64, want, got string) bool {
	a := decimal(want)
	return math.Abs(a-decimal(got)) <= tolerance*max(1, math.Abs(a))
}

// decimal takes no "inf" or hexadecimal, which ParseFloat would. It gives NaN for them, which is near nothing.
func decimal(word string) float64 {
	number, err := strconv.ParseFloat(word, 64)
	if err != nil || strings.Trim(word, "0123456789+-.eE") != "" {
		return math.NaN()
	}
	return number
}

func adviseOnLine(want, got string) string {
	switch {
	case strings.EqualFold(want, got):
		return "Only capital and small letters differ."
	case isWithin(0, want, got):
		return "The values are right, but their spacing or their format is not."
	case isWithin(1e-3, want, got):
		return "The numbers are close. Check the rounding, and how many digits you print."
	case want != "" && strings.HasSuffix(got, " "+want):
		return "The answer is there, after other text. Print no prompts or labels."
	}
	return "Work this case through by hand, and compare each step with what your program computes."
}

func commonPrefix(a, b string) int {
	length := 0
	for length < len(a) && length < len(b) && a[length] == b[length] {
		length++
	}
	return length
}

// excerpt returns the part of a line around a byte.
func excerpt(line string, at int) string {
	const reach = 40
	start, end := max(at-reach, 0), min(at+reach, len(line))
	part := line[start:end]
	if len(part) < len(line) {
		part = strings.ToValidUTF8(part, "")
	}
	if start > 0 {
		part = "…" + part
	}
	if end < len(line) {
		part += "…"
	}
	return part
}
