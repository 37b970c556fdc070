package explain

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// column finds a place's character, from 1, in its line. Each tool counts in its own way. It is nil if unknown.
type column func(line string) int

func inBytes(number int) column {
	if number == 0 {
		return nil
	}
	return func(line string) int { return utf8.RuneCountInString(line[:min(number-1, len(line))]) + 1 }
}

// inCells is gcc's way: as a terminal would show the line.
func inCells(number int) column {
	if number == 0 {
		return nil
	}
	return func(line string) int {
		character, cells := 1, 0
		for _, r := range line {
			switch kind := width.LookupRune(r).Kind(); {
			case r == '\t':
				cells += 8 - cells%8
			case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
				cells += 2
			default:
				cells++
			}
			if cells >= number {
				break
			}
			character++
		}
		return character
	}
}

var caretLine = regexp.MustCompile(`^\s*~*\^[~^]*\s*$`)

// underCaret reads a caret below a copy of the line, whose indentation the tool may have changed.
func underCaret(copied, caret string) column {
	if !caretLine.MatchString(caret) {
		return nil
	}
	return func(line string) int { return indentation(caret) - indentation(copied) + indentation(line) + 1 }
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
