package scan

import (
	"regexp"
	"slices"
	"strings"
)

var (
	lineSplice   = regexp.MustCompile(`^\\[ \t\f\v\x00]*(\r\n?|\n)`)
	rawDelimiter = regexp.MustCompile(`^"([^\s()\\]{0,16})\(`)
	cNumber      = regexp.MustCompile(`^[0-9]('?\w|\.)*`)
)

// lexC gives the end of a directive as ";".
func lexC(l *lexer) {
	source := l.text
	// Whether these move the end of a comment or a string depends on the compiler's flags.
	for _, trigraph := range []string{"??/", "??'"} {
		if at := strings.Index(source, trigraph); at >= 0 && !strings.HasSuffix(source[:at], "'") {
			l.add(unread, "it has a trigraph", at)
		}
	}
	l.rewrite(func(rest string) (string, int) {
		if splice := lineSplice.FindString(rest); splice != "" {
			return "", len(splice)
		}
		return `\`, 1
	})
	for isDirective := false; l.hasMore(); {
		switch start := l.at; {
		case isDirective && l.seesOneOf("\r\n"):
			isDirective = false
			l.emit(symbol, ";", start)
		case l.seesRune(isSpace):
			l.skipSpace()
		case l.accept("//"):
			l.skipLine()
		case l.accept("/*"):
			l.skipPast("*/")
		case l.sees("<") && l.includesAt(len(l.tokens)-1):
			l.advance(1)
			l.emit(literal, l.takeWhile(func(r rune) bool { return r != '>' && r != '\n' && r != '\r' }), start)
			l.accept(">")
		case l.seesOneOf(`"'`):
			l.quoted(l.rest()[:1])
		case l.seesRune(isDigit):
			l.advance(len(cNumber.FindString(l.rest())))
			l.emit(value, "", start)
		case l.seesRune(isWordPart):
			name := l.takeWhile(isWordPart)
			if !slices.Contains([]string{"R", "LR", "uR", "UR", "u8R"}, name) || !l.rawCString(source) {
				l.emit(word, name, start)
			}
		default:
			isDirective = isDirective || l.sees("#") || l.sees("%:")
			l.symbol("--", "->", "::", "##", "%:", "%:%:")
		}
	}
}

// rawCString looks for the string's end in the source, since lines are not spliced within it.
func (l *lexer) rawCString(source string) bool {
	opening := rawDelimiter.FindStringSubmatch(source[l.origin(l.at):])
	if opening == nil {
		return false
	}
	content, after, _ := strings.Cut(source[l.origin(l.at)+len(opening[0]):], ")"+opening[1]+`"`)
	l.emit(literal, content, l.at)
	l.at, _ = slices.BinarySearch(l.origins, int32(len(source)-len(after)))
	return true
}
