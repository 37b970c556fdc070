package seeded

import (
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
)

// mutator has no coverage to guide it. So it mostly changes whole tokens, which gets a mutant past a format's syntax.
type mutator struct{ *rand.Rand }

var (
	quoted = regexp.MustCompile(`"[^"\\]*"`)
	number = regexp.MustCompile(`-?\b\d+\b`)
	word   = regexp.MustCompile(`\w+`)
	item   = regexp.MustCompile(`[^,\n\[\]{}]+[,\n]`)

	edgeTexts   = []string{`""`, `null`, `"/"`, `".."`, `"*"`, `"\u0000"`, `"\u001b[2J"`, `"K"`}
	edgeNumbers = []string{
		"0", "1", "-1", "255", "65536", "2147483648", "4294967296",
		"9223372036854775807", "-9223372036854775808", "18446744073709551615",
	}
	edgeWords = []string{
		"", "true", "false", "null", "nan", "1e99", "%", "%2e", "..", ".", ":", "/", " ", "\r\n", "\x00", "\xff",
	}
)

// arguments changes one of a target's arguments, and each other one now and then.
func (m mutator) arguments(seed []reflect.Value) []reflect.Value {
	mutants, chosen := slices.Clone(seed), m.IntN(len(seed))
	for i, arg := range seed {
		if i == chosen || m.IntN(4) == 0 {
			mutants[i] = m.value(arg).Convert(arg.Type())
		}
	}
	return mutants
}

func (m mutator) value(arg reflect.Value) reflect.Value {
	switch arg.Kind() {
	case reflect.String, reflect.Slice:
		text := asText(arg).String()
		for range 1 + m.IntN(2)*m.IntN(4) {
			text = m.text(text)
		}
		return reflect.ValueOf(text)
	case reflect.Bool:
		return reflect.ValueOf(!arg.Bool())
	}
	return reflect.ValueOf(m.Uint64() >> m.IntN(64))
}

// asText turns bytes into a string, and leaves anything else as it is.
func asText(arg reflect.Value) reflect.Value {
	if arg.Kind() == reflect.Slice {
		return reflect.ValueOf(string(arg.Bytes()))
	}
	return arg
}

func (m mutator) text(text string) string {
	switch m.IntN(8) {
	case 0, 1:
		return m.replace(text, quoted, edgeTexts)
	case 2, 3:
		return m.replace(text, number, edgeNumbers)
	case 4:
		return m.replace(text, word, edgeWords)
	case 5, 6:
		return m.replace(text, item, []string{""})
	}
	return m.damage(text)
}

// replace gives one token the value of another, or one from the edge.
func (m mutator) replace(text string, kind *regexp.Regexp, edges []string) string {
	tokens := kind.FindAllStringIndex(text, -1)
	if len(tokens) == 0 {
		return m.damage(text)
	}
	old, other := tokens[m.IntN(len(tokens))], tokens[m.IntN(len(tokens))]
	value := text[other[0]:other[1]]
	if m.IntN(2) == 0 {
		value = edges[m.IntN(len(edges))]
	}
	return text[:old[0]] + value + text[old[1]:]
}

// damage knows nothing of any format.
func (m mutator) damage(text string) string {
	from := m.IntN(len(text) + 1)
	to := min(from+1+m.IntN(8), len(text))
	switch m.IntN(5) {
	case 0:
		return text[:from]
	case 1:
		return text[:from] + text[to:]
	case 2:
		return text[:to] + text[from:]
	case 3:
		return text[:from] + edgeWords[m.IntN(len(edgeWords))] + text[from:]
	}
	return text[:from] + string([]byte{byte(m.Uint32())}) + text[min(from+1, len(text)):]
}
