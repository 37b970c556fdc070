package scan

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

var javaEscape = regexp.MustCompile(`^\\u+([[:xdigit:]]{4})`)

func lexJava(l *lexer) {
	l.rewrite(unescapeJava)
	for l.takeWhile(isSpace); l.hasMore(); l.takeWhile(isSpace) {
		switch start := l.at; {
		case l.accept("//"):
			l.skipLine()
		case l.accept("/*"):
			l.skipPast("*/")
		case l.sees(`"""`):
			l.quoted(`"""`)
		case l.seesOneOf(`"'`):
			l.quoted(l.rest()[:1])
		case l.seesRune(isWordPart):
			name := l.takeWhile(func(r rune) bool { return isWordPart(r) || isIgnoredInJavaName(r) })
			l.emit(word, strings.Join(strings.FieldsFunc(name, isIgnoredInJavaName), ""), start)
		default:
			l.symbol()
		}
	}
}

// unescapeJava applies \u escapes, which count everywhere: one can end a comment or a string.
func unescapeJava(rest string) (string, int) {
	if strings.HasPrefix(rest, `\\`) {
		return `\\`, 2
	}
	escape := javaEscape.FindStringSubmatch(rest)
	if escape == nil {
		return `\`, 1
	}
	return hexRune(escape[1]), len(escape[0])
}

func hexRune(digits string) string {
	code, err := strconv.ParseInt(digits, 16, 32)
	if err != nil {
		code = unicode.ReplacementChar
	}
	return string(rune(code))
}

func isIgnoredInJavaName(r rune) bool {
	return unicode.Is(unicode.Cf, r) || unicode.IsControl(r) && !unicode.IsSpace(r)
}
