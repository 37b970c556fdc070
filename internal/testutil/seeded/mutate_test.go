package seeded

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"
)

const document = `{"name": "a", "size": 512, "options": ["ro", "rbind"], "limit": {"soft": 7, "hard": 9}}`

func mutants(name string) (texts []string) {
	m := newMutator(name)
	for range 300 {
		texts = append(texts, string(m.arguments([]reflect.Value{reflect.ValueOf([]byte(document))})[0].Bytes()))
	}
	return texts
}

func TestMutantsAreRepeatable(t *testing.T) {
	if first := mutants("a"); !slices.Equal(first, mutants("a")) || slices.Equal(first, mutants("b")) {
		t.Error("the name alone does not decide the mutants")
	}
}

func TestManyMutantsGetPastTheSyntax(t *testing.T) {
	all := slices.Compact(slices.Sorted(slices.Values(mutants("a"))))
	valid := slices.DeleteFunc(slices.Clone(all), func(text string) bool { return !json.Valid([]byte(text)) })
	if len(all) < 150 || len(valid) < len(all)/3 || len(valid) == len(all) {
		t.Errorf("%d different mutants, of which %d are JSON", len(all), len(valid))
	}
}
