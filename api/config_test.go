package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/released"
	"os"
	"path"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

// A test of the policy holds the schema to the keys and values that are really read.
func TestReleasedConfigKeys(t *testing.T) {
	var root jsonschema.Schema
	content, err := os.ReadFile("../config.schema.json")
	if err := errors.Join(err, json.Unmarshal(content, &root)); err != nil {
		t.Fatal(err)
	}
	released.Check(t, "key", sorted(keyLines(&root, "", &root)))
}

func keyLines(root *jsonschema.Schema, key string, value *jsonschema.Schema) (lines []string) {
	if value.Ref != "" {
		value = root.Definitions[path.Base(value.Ref)]
	}
	for name, property := range value.Properties {
		lines = append(lines, keyLines(root, key+"."+name, property)...)
	}
	if value.Properties == nil && value.AdditionalProperties != nil {
		lines = append(lines, keyLines(root, key+".*", value.AdditionalProperties)...)
	}
	if value.Items != nil {
		lines = append(lines, keyLines(root, key+"[]", value.Items)...)
	}
	for _, kind := range append(value.Types, value.Type) {
		if kind != "" && key != "" {
			lines = append(lines, key[1:]+" "+kind)
		}
	}
	for _, word := range value.Enum {
		lines = append(lines, fmt.Sprintf("%s = %q", key[1:], word))
	}
	return lines
}
