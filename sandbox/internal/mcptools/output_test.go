package mcptools

import (
	"encoding/json"
	"hardened/hooks/record"
	"hardened/policy"
	"hardened/sandbox"
	"testing"
)

// Clients hold a tool's answer to its schema.
func TestAResultWithFixesFitsItsSchema(t *testing.T) {
	fix := &policy.Fix{Edits: []policy.Edit{{Key: "network.allow", Add: []string{`"db"`}}}, Allow: "db"}
	var result sandbox.Result
	result.Fix = fix
	result.Denials = []record.Denial{{Fix: fix.Value()}, {}}
	var decoded any
	if err := json.Unmarshal(must(json.Marshal(result)), &decoded); err != nil {
		t.Fatal(err)
	}
	if err := must(schemaOf[sandbox.Result]().Resolve(nil)).Validate(decoded); err != nil {
		t.Error(err)
	}
}
