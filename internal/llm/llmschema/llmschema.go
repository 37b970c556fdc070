// Package llmschema compiles the schemas of a model's answers. It is apart from llm so that the monitor, whose gates
// send no schema, links no validator.
package llmschema

import (
	"encoding/json"
	"errors"
	"hardened/internal/llm"

	"github.com/google/jsonschema-go/jsonschema"
)

// Must compiles a JSON Schema that is part of the program, and panics if it is invalid. It is sent in strict mode,
// where each object must require all its properties and set additionalProperties to false.
func Must(name, definition string) *llm.Schema {
	var parsed jsonschema.Schema
	err := json.Unmarshal([]byte(definition), &parsed)
	resolved, invalid := parsed.Resolve(nil)
	if err != nil || invalid != nil {
		panic(errors.Join(err, invalid))
	}
	return &llm.Schema{Name: name, Definition: json.RawMessage(definition), Validate: resolved.Validate}
}
