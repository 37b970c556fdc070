package llm

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is the shape of an answer.
type Schema struct {
	name       string
	definition json.RawMessage
	resolved   *jsonschema.Resolved
}

// MustSchema compiles a JSON Schema that is part of the program, and panics if it is invalid.
// It is sent in strict mode, where each object must require all its properties and set additionalProperties to false.
func MustSchema(name, definition string) *Schema {
	var parsed jsonschema.Schema
	if err := json.Unmarshal([]byte(definition), &parsed); err != nil {
		panic(fmt.Sprintf("schema %s: %v", name, err))
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		panic(fmt.Sprintf("schema %s: %v", name, err))
	}
	return &Schema{name: name, definition: json.RawMessage(definition), resolved: resolved}
}

// decode does not rely on the endpoint: some ignore the schema, and their models like to fence JSON.
func (s *Schema) decode(content string, answer any) error {
	unfenced := []byte(strings.TrimPrefix(strings.Trim(strings.TrimSpace(content), "`"), "json"))
	var value any
	if err := json.Unmarshal(unfenced, &value); err != nil {
		return err
	}
	if err := s.resolved.Validate(value); err != nil {
		return err
	}
	return json.Unmarshal(unfenced, answer)
}
