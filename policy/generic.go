package policy

import (
	"maps"
	"slices"
	"strings"
)

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func asStrings[Word ~string](words []Word) (texts []string) {
	for _, word := range words {
		texts = append(texts, string(word))
	}
	return texts
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// missingFrom returns what is wanted and not had.
func missingFrom(have, want []string) []string {
	return slices.DeleteFunc(slices.Clone(want), func(item string) bool { return slices.Contains(have, item) })
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// first returns the first item that matches.
func first[T any](list []T, matches func(T) bool) (item T, ok bool) {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return list[i], true
	}
	return item, false
}

// copyOf returns a shallow copy of *p, or a zero value if p is nil.
func copyOf[T any](p *T) *T {
	if p == nil {
		return new(T)
	}
	return new(*p)
}

// valueOf reads an optional number. Engines send zero and nothing alike for "not set".
func valueOf[T any](p *T) T { return *copyOf(p) }
