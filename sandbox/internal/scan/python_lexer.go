package scan

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

var (
	declaredEncoding = regexp.MustCompile(`^(?:[^\r\n]*(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)`)
	plainEncoding    = regexp.MustCompile(
		`(?i)^(utf[-_]?8.*|(us-)?ascii|latin[-_]?\d+|iso[-_]?8859.*|(cp|windows-)125\d)$`)
	holedPrefixes = strings.Fields(`f fr rf t tr rt`)
)

// checkEncoding minds a source that Python would decode into other code than is read here.
func checkEncoding(l *lexer) {
	if m := declaredEncoding.FindStringSubmatch(l.text); m != nil && !plainEncoding.MatchString(m[1]) {
		l.add(unread, "it is encoded in "+m[1], len(m[0]))
	}
}

// pythonCode reads to the end of the source, or of the expression in a hole. It gives the end of a statement as ";".
func (l *lexer) pythonCode() {
	for brackets := 0; l.hasMore(); {
		switch start := l.at; {
		case brackets == 0 && l.nesting > 0 && l.seesOneOf(":}"):
			return
		case brackets == 0 && l.nesting == 0 && l.seesOneOf("\r\n"):
			l.emit(symbol, ";", start)
			l.advance(1)
		case l.seesRune(isSpace):
			l.skipSpace()
		case l.sees(`\`):
			l.skipCharacter()
		case l.accept("#"):
			l.skipLine()
		case l.seesOneOf(`"'`):
			l.quoted(l.pythonQuote())
		case l.seesRune(isDigit):
			l.takeWhile(isDigit)
			l.emit(value, "", start)
		case l.seesRune(isWordPart):
			l.pythonWord()
		case l.seesOneOf("([{"):
			brackets++
			l.symbol()
		case l.seesOneOf(")]}"):
			brackets = max(brackets-1, 0)
			l.symbol()
		default:
			l.symbol("==", "...")
		}
	}
}

func (l *lexer) pythonQuote() string {
	if l.sees(`"""`) || l.sees(`'''`) {
		return l.rest()[:3]
	}
	return l.rest()[:1]
}

func (l *lexer) pythonWord() {
	start := l.at
	name := l.takeWhile(isWordPart)
	switch prefix := strings.ToLower(name); {
	case l.seesOneOf(`"'`) && slices.Contains(holedPrefixes, prefix):
		quote := l.pythonQuote()
		l.advance(len(quote))
		l.pythonTemplate(quote, strings.Contains(prefix, "r"))
		l.emit(value, "", start)
	case l.seesOneOf(`"'`) && strings.Trim(prefix, "rbu") == "":
		l.quoted(l.pythonQuote())
	default:
		// Python takes a name in look-alike letters for the plain one.
		l.emit(word, norm.NFKC.String(name), start)
	}
}

// pythonTemplate reads the rest of an f-string, whose holes are code, as are the holes in their formats.
func (l *lexer) pythonTemplate(quote string, isRaw bool) {
	for openHoles := 0; l.hasMore() && !l.accept(quote); {
		switch {
		case len(quote) == 1 && openHoles == 0 && l.seesOneOf("\r\n"):
			return
		case openHoles == 0 && l.accept("{{"):
		case !isRaw && l.accept(`\N{`):
			l.skipPast("}")
		case l.sees(`\{`) || l.sees(`\}`):
			l.advance(1)
		case l.sees("{"):
			openHoles++
			l.symbol()
			l.nested(l.pythonCode)
			l.emit(symbol, "}", l.at)
		case l.accept("}"):
			openHoles = max(openHoles-1, 0)
		default:
			l.skipCharacter()
		}
	}
}
