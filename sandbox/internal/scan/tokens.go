package scan

import (
	"slices"
	"strings"
)

type kind uint8

const (
	// nothing lies before the first token and after the last.
	nothing kind = iota
	word
	symbol
	// literal is a string, whose text is without its quotes.
	literal
	// value is a number, a regular expression, or the end of a string with holes.
	value
)

type token struct {
	kind kind
	text string
	// at is its first byte in the source.
	at int
}

// tokens is source without its comments and white space.
type tokens []token

func (t tokens) get(i int) token {
	if i < 0 || i >= len(t) {
		return token{}
	}
	return t[i]
}

// is says whether a token is one of some words or symbols.
func (t tokens) is(i int, texts ...string) bool {
	token := t.get(i)
	return (token.kind == word || token.kind == symbol) && slices.Contains(texts, token.text)
}

func (t tokens) isWord(i int) bool { return t.get(i).kind == word }

func (t tokens) isMember(i int) bool { return t.is(i-1, ".", "->") }

// dotted reads a name such as "a.b.c", and returns it with the index that follows it.
func (t tokens) dotted(i int) (string, int) {
	parts := []string{t.get(i).text}
	for i++; t.is(i, ".") && t.isWord(i+1); i += 2 {
		parts = append(parts, t[i+1].text)
	}
	return strings.Join(parts, "."), i
}

// definesFunction says whether a word is followed by a short list of parameters, and a body.
func (t tokens) definesFunction(i int) bool {
	const longestList = 64
	if !t.is(i+1, "(") {
		return false
	}
	for end := i + 2; end < i+longestList && !t.is(end, "("); end++ {
		if t.is(end, ")") {
			return t.is(end+1, "{", "const")
		}
	}
	return false
}

// ownFunctions returns the functions that the source defines. A student's kill is not the system's.
func (t tokens) ownFunctions() map[string]bool {
	own := map[string]bool{}
	for i, token := range t {
		if token.kind == word && t.definesFunction(i) {
			own[token.text] = true
		}
	}
	return own
}

// imports maps the names that a source gives to modules, and to their members, to the real ones.
type imports map[string]string

// resolve returns a dotted name as its module spells it, or "" if it begins with nothing imported.
func (m imports) resolve(name string) string {
	head, _, _ := strings.Cut(name, ".")
	if module, ok := m[head]; ok {
		return module[:min(len(module), longestOfNote)] + name[len(head):]
	}
	return ""
}

// flag notes a token as its own evidence, unless the rule is nil.
func (l *lexer) flag(rule *rule, t token) { l.add(rule, t.text, t.at) }
