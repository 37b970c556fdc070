package api

import (
	"hardened/policy"
	"hardened/sandbox"
	"hardened/sandbox/client"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/node"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
)

func loadDescription(t *testing.T) *openapi3.T {
	t.Helper()
	document, err := openapi3.NewLoader().LoadFromData(description)
	if err == nil {
		err = document.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func TestDescriptionHasExactlyTheRoutes(t *testing.T) {
	var described []string
	for path, item := range loadDescription(t).Paths.Map() {
		for method, operation := range item.Operations() {
			if needsToken := operation.Security == nil; needsToken {
				described = append(described, method+" "+path)
			}
		}
	}
	slices.Sort(described)
	if served := slices.Sorted(maps.Keys(new(api).routes())); !slices.Equal(described, served) {
		t.Errorf("described: %q\nserved:    %q", described, served)
	}
}

// The integration tests check real responses against the description.
// This finds the fields that those happen not to have.
func TestDescriptionServiceAndClientHaveTheSameFields(t *testing.T) {
	schemas := loadDescription(t).Components.Schemas
	for name, values := range map[string][]any{
		"Confinement": {sandbox.Confinement{}, client.Confinement{}},
		"RunRequest":  {sandbox.RunRequest{}, client.RunRequest{}},
		"ExecRequest": {sandbox.ExecRequest{}, client.ExecRequest{}},
		"Sandbox":     {sandbox.Sandbox{}, client.Sandbox{}},
		"Result":      {sandbox.Result{}, client.Result{}},
		"Error":       {failure{}, client.Error{}},
		"Event":       {event{}},
		"Service":     {access.Catalogue{}},
		"Run":         {access.Run{}},
		"Node":        {node.State{}},
		"Waiting":     {node.Waiting{}},
		"Answer":      {node.Answer{}},
		"Receipt":     {node.Receipt{}},

		"Spec":            {lasting.Spec{}},
		"Lasting":         {lasting.Sandbox{}},
		"Sample":          {lasting.Sample{}},
		"Snapshot":        {lasting.Snapshot{}},
		"Template":        {lasting.Template{}},
		"Port":            {lasting.Port{}},
		"CommandResult":   {lasting.Result{}},
		"LastingEvent":    {lastingEvent{}},
		"WaitedCommand":   {waitedCommand{}},
		"SignalRequest":   {signalRequest{}},
		"TimeoutRequest":  {timeoutRequest{}},
		"SnapshotRequest": {snapshotRequest{}},
	} {
		for _, value := range values {
			compare(t, reflect.TypeOf(value).String(), reflect.TypeOf(value), schemas[name].Value)
		}
	}
}

func compare(t *testing.T, where string, goType reflect.Type, schema *openapi3.Schema) {
	want := "string"
	switch kind := goType.Kind(); {
	case kind == reflect.Pointer:
		compare(t, where, goType.Elem(), schema)
		return
	case goType == reflect.TypeFor[policy.FixValue]():
		compareFields(t, where, reflect.TypeFor[policy.Fix](), schema)
		return
	case kind == reflect.Struct && goType != reflect.TypeFor[time.Time]():
		compareFields(t, where, goType, schema)
		return
	case goType == reflect.TypeFor[[]byte]():
	case kind == reflect.Slice && schema.Items != nil:
		compare(t, where+"[]", goType.Elem(), schema.Items.Value)
		return
	case kind != reflect.Struct:
		want = jsonTypes[kind]
	}
	if !schema.Type.Is(want) {
		t.Errorf("%s is %v in Go, and %v in the description", where, goType, schema.Type)
	}
}

var jsonTypes = map[reflect.Kind]string{
	reflect.String: "string", reflect.Bool: "boolean", reflect.Float64: "number",
	reflect.Int: "integer", reflect.Int64: "integer", reflect.Uint64: "integer",
	reflect.Uint16: "integer", reflect.Uint32: "integer", reflect.Map: "object",
}

func compareFields(t *testing.T, where string, goType reflect.Type, schema *openapi3.Schema) {
	properties, required := openapi3.Schemas{}, []string{}
	for _, part := range append(openapi3.SchemaRefs{{Value: schema}}, schema.AllOf...) {
		maps.Copy(properties, part.Value.Properties)
		required = append(required, part.Value.Required...)
	}
	for _, field := range reflect.VisibleFields(goType) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous, name == "-":
		case name == "changes", name == "behaviour": // the node's reports are sent without them
		case properties[name] == nil:
			t.Errorf("%s.%s is not described", where, name)
		case slices.Contains(required, name) != (options == ""):
			t.Errorf("%s.%s can be left out in only one of Go and the description", where, name)
		default:
			compare(t, where+"."+name, field.Type, properties[name].Value)
		}
		delete(properties, name)
	}
	for name := range properties {
		t.Errorf("%s.%s is described, and does not exist", where, name)
	}
}
