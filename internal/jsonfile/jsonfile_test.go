package jsonfile

import (
	"strings"
	"testing"
)

func TestValuesAreCountedAndTheCommasInThemAreNot(t *testing.T) {
	list := func(values int) *strings.Reader {
		return strings.NewReader("[" + strings.Repeat(`"\",\\",`, values-1) + `""]`)
	}
	var texts []string
	if err := Decode("list", list(maxValues), &texts); err != nil || len(texts) != maxValues {
		t.Errorf("at the limit: %d values, %v", len(texts), err)
	}
	if err := Decode("list", list(maxValues+1), &texts); err == nil || err.Error() != "list: more than 250000 values" {
		t.Errorf("beyond it: %v", err)
	}
}

func TestNestedValuesAreCounted(t *testing.T) {
	for document, want := range map[string]int{`1`: 0, `[[[1]]]`: 3, `{"a": [1, 2], "[{,": "\\"}`: 4} {
		if got := CountValues([]byte(document)); got != want {
			t.Errorf("%s has %d values, want %d", document, got, want)
		}
	}
}
