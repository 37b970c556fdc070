package scan

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxNesting bounds the recursion into strings within the holes of strings.
const maxNesting = 64

// lexer has the steps that the languages share. None goes back, which keeps a scan linear.
type lexer struct {
	text string
	at   int
	// origins has the place in the source of each byte of text, if the text was rewritten.
	origins []int32
	nesting int
	tokens
	*findings
}

// rewrite replaces parts of the text, as a compiler does before it reads tokens. At each backslash,
// escape returns what stands for how many bytes.
func (l *lexer) rewrite(escape func(rest string) (replacement string, length int)) {
	var text strings.Builder
	l.origins = make([]int32, 0, len(l.text)+1)
	for at := 0; at < len(l.text); {
		replacement, length := l.text[at:at+1], 1
		if replacement == `\` {
			replacement, length = escape(l.text[at:])
		}
		text.WriteString(replacement)
		for i := range len(replacement) {
			l.origins = append(l.origins, int32(at+i))
		}
		at += length
	}
	l.origins = append(l.origins, int32(len(l.text)))
	l.text = text.String()
}

func (l *lexer) origin(at int) int {
	if l.origins == nil {
		return at
	}
	return int(l.origins[at])
}

func (l *lexer) rest() string { return l.text[l.at:] }

func (l *lexer) hasMore() bool { return l.at < len(l.text) }

func (l *lexer) sees(prefix string) bool { return strings.HasPrefix(l.rest(), prefix) }

func (l *lexer) seesOneOf(characters string) bool {
	return l.hasMore() && strings.IndexByte(characters, l.text[l.at]) >= 0
}

func (l *lexer) seesRune(test func(rune) bool) bool {
	r, size := utf8.DecodeRuneInString(l.rest())
	return size > 0 && test(r)
}

func (l *lexer) advance(bytes int) { l.at = min(l.at+bytes, len(l.text)) }

func (l *lexer) accept(prefix string) bool {
	isSeen := l.sees(prefix)
	if isSeen {
		l.advance(len(prefix))
	}
	return isSeen
}

func (l *lexer) takeWhile(test func(rune) bool) string {
	rest := l.rest()
	if end := strings.IndexFunc(rest, func(r rune) bool { return !test(r) }); end >= 0 {
		rest = rest[:end]
	}
	l.advance(len(rest))
	return rest
}

func (l *lexer) skipPast(end string) {
	before, _, _ := strings.Cut(l.rest(), end)
	l.advance(len(before) + len(end))
}

func (l *lexer) skipLine() { l.takeWhile(func(r rune) bool { return r != '\n' && r != '\r' }) }

// skipSpace takes only one character, for languages in which the next may end a line.
func (l *lexer) skipSpace() {
	_, size := utf8.DecodeRuneInString(l.rest())
	l.advance(size)
}

// skipCharacter takes an escape as one character, even that of a CRLF.
func (l *lexer) skipCharacter() {
	if !l.accept("\\\r\n") {
		l.accept(`\`)
		l.advance(1)
	}
}

func (l *lexer) emit(kind kind, text string, start int) {
	l.tokens = append(l.tokens, token{kind, text, l.origin(start)})
}

// quoted reads a string that the lexer sees. One within a single quotation mark ends with its line, at the latest.
func (l *lexer) quoted(quote string) {
	start := l.at
	l.advance(len(quote))
	for l.hasMore() && !l.sees(quote) && (len(quote) > 1 || !l.seesOneOf("\r\n")) {
		l.skipCharacter()
	}
	l.emit(literal, l.text[start+len(quote):l.at], start)
	l.accept(quote)
}

// symbol reads one of some long symbols, or else one character.
func (l *lexer) symbol(long ...string) {
	_, size := utf8.DecodeRuneInString(l.rest())
	for _, symbol := range long {
		if l.sees(symbol) {
			size = len(symbol)
		}
	}
	l.emit(symbol, l.rest()[:size], l.at)
	l.advance(size)
}

// nested reads the code in a string's hole, and gives up on the source if holes lie too deep.
func (l *lexer) nested(read func()) {
	if l.nesting == maxNesting {
		l.add(unread, "strings are nested too deeply", l.origin(l.at))
		l.at = len(l.text)
		return
	}
	l.nesting++
	read()
	l.nesting--
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isWordPart(r rune) bool {
	return r == '_' || r == '$' || isDigit(r) || unicode.IsLetter(r) || r >= utf8.RuneSelf && !isSpace(r)
}
