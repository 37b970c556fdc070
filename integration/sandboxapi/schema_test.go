package sandboxapi

import (
	"encoding/json"
	"hardened/integration/internal/check"
	"testing"
)

func TestEveryToolsSchemaIsComplete(t *testing.T) {
	for _, tool := range check.Must(newAgent(t, alice, "").ListTools(t.Context(), nil))(t).Tools {
		checkSchema(t, tool.Name, tool.InputSchema.(object))
		if _, has := tool.OutputSchema.(object)["properties"]; !has || tool.Description == "" {
			t.Errorf("%s has no description, or its result no properties", tool.Name)
		}
	}
}

func checkSchema(t *testing.T, path string, schema object) {
	t.Helper()
	var parts object
	switch kind, _ := schema["type"].(string); kind {
	case "":
		t.Errorf("%s has the type %v, and should have just one", path, schema["type"])
	case "array":
		parts = object{"items": schema["items"]}
	case "object":
		if parts, _ = schema["properties"].(object); parts == nil {
			t.Errorf("%s has no properties", path)
		}
	}
	for name, value := range parts {
		part, _ := value.(object)
		if description, _ := part["description"].(string); description == "" {
			t.Errorf("%s.%s has no description", path, name)
		}
		checkSchema(t, path+"."+name, part)
	}
}

func TestAToolsArgumentsAreHeldToItsSchema(t *testing.T) {
	a := newAgent(t, alice, "")
	check.Contains(t, a.use("run", object{"command": []string{"true"}, "expected": nil, "cases": nil}), `"accepted"`)
	check.Contains(t, a.use("run", object{"command": []string{"true"}, "cpu_ms": json.Number("1000.0")}), `"cpu_ms":1000`)
	a.fails("run", object{"command": "true"}, "command")
	a.fails("put_file", object{"id": "any", "path": "any"}, "content")
}
