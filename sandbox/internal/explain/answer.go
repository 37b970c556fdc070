package explain

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Difference compares output with the expected answer, and explains the first line that differs. White space at the end of a line
// or of the output does not count. With a tolerance above zero, lines are compared word by word, and numbers may differ
// by that much, absolutely or relative to the expected one.
func Difference(expected, actual string, tolerance float64) (explanation Explanation, differs bool) {
	expected, actual = trimEnd(expected), trimEnd(actual)
	for number := 1; expected != "" || actual != ""; number++ {
		want, restExpected, _ := strings.Cut(expected, "\n")
		got, restActual, _ := strings.Cut(actual, "\n")
		want, got = trimEnd(want), trimEnd(got)
		switch {
		case want == got || tolerance > 0 && isWithin(tolerance, want, got):
			expected, actual = restExpected, restActual
			continue
		case actual == "" && number == 1:
			explanation.Summary = fmt.Sprintf("Your program printed nothing. The first line should be %s.", excerpt(want, 0))
			explanation.Advice = "Print the answer to standard output."
		case actual == "":
			explanation.Summary = fmt.Sprintf("Your output ends too soon. Line %d should be %s.", number, excerpt(want, 0))
			explanation.Advice = "Check that every case is answered, and that no loop stops one step early."
		case expected == "":
			explanation.Summary = fmt.Sprintf("Your output goes on after the answer. Line %d is %s.", number, excerpt(got, 0))
			explanation.Advice = "Print nothing but the answer. Messages for debugging can go to standard error."
		default:
			at := commonPrefix(want, got)
			explanation.Summary = fmt.Sprintf("Line %d of your output is %s, but should be %s.", number, excerpt(got, at), excerpt(want, at))
			explanation.Advice = adviseOnLine(want, got)
		}
		explanation.Kind = WrongAnswer
		return explanation, true
	}
	return Explanation{Kind: Success, Summary: "Your output is the expected answer."}, false
}

func trimEnd(text string) string { return strings.TrimRightFunc(text, unicode.IsSpace) }

func isWithin(tolerance float64, want, got string) bool {
	for {
		var wantWord, gotWord string
		wantWord, want = cutWord(want)
		gotWord, got = cutWord(got)
		if wantWord == "" || gotWord == "" {
			return wantWord == gotWord
		}
		if wantWord != gotWord && !isNear(tolerance, wantWord, gotWord) {
			return false
		}
	}
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimLeftFunc(text, unicode.IsSpace)
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

func isNear(tolerance float64, want, got string) bool {
	a, isNumber := decimal(want)
	b, isNumberToo := decimal(got)
	return isNumber && isNumberToo && math.Abs(a-b) <= tolerance*max(1, math.Abs(a))
}

// decimal takes no "inf", "nan" or hexadecimal, which ParseFloat would.
func decimal(word string) (float64, bool) {
	number, err := strconv.ParseFloat(word, 64)
	return number, err == nil && strings.Trim(word, "0123456789+-.eE") == ""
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

// excerpt quotes the part of a line around a byte.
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
	return strconv.Quote(part)
}
