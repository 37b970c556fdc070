package scan

import (
	"regexp"
	"strings"
)

var (
	nameEscape = regexp.MustCompile(`^\\u(?:([[:xdigit:]]{4})|\{([[:xdigit:]]+)\})`)
	// beforeExpression are the keywords that an expression follows.
	beforeExpression = strings.Fields(`return typeof instanceof in of new delete void throw case
		yield await default extends`)
)

func isWithinScriptLine(r rune) bool { return !strings.ContainsRune("\n\r\u2028\u2029", r) }

// scriptCode reads to the end of the source, or of the expression in a hole.
func (l *lexer) scriptCode() {
	// open says of each open bracket whether a statement may follow its end, as after "if (…)".
	var open []bool
	closedStatement := false
	for l.takeWhile(isSpace); l.hasMore(); l.takeWhile(isSpace) {
		switch last := len(l.tokens) - 1; {
		case l.accept("//"):
			l.takeWhile(isWithinScriptLine)
		case l.accept("/*"):
			l.skipPast("*/")
		case l.sees("<!--") || l.sees("-->") && (l.get(last).kind != word || l.startsLine()):
			l.add(unread, "an HTML comment is one only outside a module", l.at)
			l.symbol()
		case l.sees("/") && l.admitsRegexp(closedStatement):
			l.scriptRegexp()
		case l.sees("`"):
			l.scriptTemplate()
		case l.seesOneOf(`"'`):
			l.quoted(l.rest()[:1])
		case l.seesRune(isDigit):
			l.emit(value, "", l.at)
			l.takeWhile(func(r rune) bool { return isWordPart(r) || r == '.' })
		case l.seesRune(isWordPart) || l.sees(`\`) && nameEscape.MatchString(l.rest()):
			l.scriptWord()
		case l.seesOneOf("([{"):
			isCondition := l.sees("(") && l.isKeyword(last, "if", "while", "for", "with")
			open = append(open, isCondition || l.sees("{") && l.admitsBlock())
			l.symbol()
		case l.seesOneOf(")]}") && len(open) > 0:
			closedStatement = open[len(open)-1]
			open = open[:len(open)-1]
			l.symbol()
		case l.sees("}") && l.nesting > 0:
			return
		case l.accept("?."):
			l.emit(symbol, ".", l.at-2)
		default:
			l.symbol("++", "--", "=>", "...")
		}
	}
}

func (l *lexer) startsLine() bool {
	return strings.ContainsAny(l.text[l.get(len(l.tokens)-1).at:l.at], "\r\n")
}

func (t tokens) isKeyword(i int, keywords ...string) bool {
	return t.is(i, keywords...) && !t.isMember(i)
}

// admitsBlock says whether a brace that came next would open a block, and not an object.
func (t tokens) admitsBlock() bool {
	last := len(t) - 1
	return last < 0 || t.is(last, ")", ";", "{", "}", "=>") || t.isWord(last) && !t.isKeyword(last, beforeExpression...)
}

// admitsRegexp says whether a slash that came next would start a regular expression, and not divide.
func (t tokens) admitsRegexp(closedStatement bool) bool {
	switch last := len(t) - 1; {
	case t.is(last, ")", "]", "}"):
		return closedStatement
	case t.isWord(last):
		return t.isKeyword(last, beforeExpression...) || t.isKeyword(last, "else", "do", "break", "continue")
	default:
		return last < 0 || t[last].kind == symbol && !t.is(last, "++", "--")
	}
}

func (l *lexer) scriptRegexp() {
	l.emit(value, "", l.at)
	l.advance(1)
	for isInClass := false; l.seesRune(isWithinScriptLine) && (isInClass || !l.accept("/")); l.skipCharacter() {
		isInClass = l.sees("[") || isInClass && !l.sees("]")
	}
}

func (l *lexer) scriptTemplate() {
	start := l.at
	hasHoles := false
	for l.advance(1); l.hasMore() && !l.sees("`"); l.skipCharacter() {
		if l.sees("${") {
			hasHoles = true
			l.symbol("${")
			l.nested(l.scriptCode)
		}
	}
	if hasHoles {
		l.emit(value, "", l.at)
	} else {
		l.emit(literal, l.text[start+1:l.at], start)
	}
	l.accept("`")
}

// scriptWord reads a name, any letter of which may be an escape.
func (l *lexer) scriptWord() {
	var name strings.Builder
	start := l.at
	for {
		name.WriteString(l.takeWhile(isWordPart))
		escape := nameEscape.FindStringSubmatch(l.rest())
		if escape == nil {
			break
		}
		name.WriteString(hexRune(escape[1] + escape[2]))
		l.advance(len(escape[0]))
	}
	l.emit(word, name.String(), start)
}
