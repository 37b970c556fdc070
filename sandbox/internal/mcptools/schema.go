package mcptools

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hardened/policy"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// parameters describes each by its name, which means the same in every tool and at every depth.
var parameters = map[string]string{
	"id":           "The sandbox's id, from create_sandbox.",
	"profile":      "One of the profiles that describe_service lists. By default it is the language's, or else judge.",
	"memory_bytes": "The most memory, in bytes. It can only be less than the profile's.",
	"cpu_ms":       "The most CPU time in a sandbox's life, in milliseconds. It can only be less than the profile's.",
	"wall_ms":      "The longest that a sandbox lasts, in milliseconds. It can only be less than the profile's.",
	"network":      "A network mode that is at least as strict as the profile's.",
	"filesystem":   "A filesystem mode that is at least as strict as the profile's.",
	"language":     "The source's language, as describe_service lists it.",
	"filename":     "The source's file name, whose extension gives the language if that is left out.",
	"source":       "The program's text, of at most 1 MiB.",
	"command":      "A program and its arguments, with no shell. Beside source, it is the arguments alone.",
	"stdin":        "The text that the program reads from its standard input.",
	"expected":     "What the program should print, but for trailing white space. Without it, any output is right.",
	"cases":        "Up to 100 tests, in place of stdin and expected. Each runs in a new sandbox.",
	"tolerance":    "By how much a printed number may differ from the expected one, absolutely or relatively.",
	"env":          "Further environment variables, each as NAME=value.",
	"timeout_ms":   "Ends the command after so many milliseconds, and leaves the sandbox alive.",
	"path":         "A file's path in /tmp, or relative to it.",
	"content":      "The file's content, of at most 16 MiB.",
	"base64":       "Whether content is in base64, as it must be for a file that is not UTF-8.",
}

// elements describes what each array among the parameters holds.
var elements = map[string]string{
	"command": "The program, or one argument.",
	"cases":   "One test.",
	"env":     "One variable, as NAME=value.",
	"allow":   "One destination, such as example.com:443.",
	"deny":    "One destination.",
	"keys":    "One secret.",
	"hosts":   "One host's name.",
}

var choices = map[string][]any{
	"action":    {"pause", "resume", "set_timeout", "snapshot", "remove", "remove_snapshot"},
	"operation": {"list", "stat", "make_folder", "make_link", "move", "remove"},
	"network":   {policy.NetworkAllowlist, policy.NetworkLocalhostOnly, policy.NetworkBlocked},
	"filesystem": {
		policy.FilesystemWritable, policy.FilesystemTempOnly, policy.FilesystemBlocked, policy.FilesystemReadOnly,
	},
}

// call is a tool's function with its arguments.
type call func(*exchange) (any, error)

func failing(err error) call { return func(*exchange) (any, error) { return nil, err } }

type tool struct {
	*mcp.Tool
	// bind returns a call that fails if the arguments are wrong.
	bind func(arguments json.RawMessage) call
}

// newTool makes a tool of a function, and takes its schemas from the function's types.
func newTool[In, Out any](function func(*exchange, In) (Out, error), t *mcp.Tool) tool {
	return newToolWith(parameters, function, t)
}

func newToolWith[In, Out any](words map[string]string, function func(*exchange, In) (Out, error), t *mcp.Tool) tool {
	t.InputSchema = describe(schemaOf[In](), words, "")
	t.OutputSchema = schemaOf[Out]()
	accepted := must(schemaOf[In]().Resolve(nil)) // which, unlike the one that is shown, takes a null
	return tool{t, func(arguments json.RawMessage) call {
		in, err := decodeArguments[In](arguments, accepted)
		if err != nil {
			return failing(fmt.Errorf(`validating "arguments": %.500s`, err.Error())) // it may quote a whole value
		}
		return func(x *exchange) (any, error) {
			// The message outlives the call, and must not hold what the function has passed on.
			taken := in
			in = *new(In)
			return function(x, taken)
		}
	}}
}

func decodeArguments[In any](arguments json.RawMessage, schema *jsonschema.Resolved) (in In, err error) {
	values := map[string]any{}
	if len(arguments) > 0 {
		err = json.Unmarshal(arguments, &values)
	}
	if err == nil {
		err = schema.Validate(values)
	}
	if err == nil && json.Unmarshal(arguments, &in) != nil {
		// To a schema, 1000.0 is an integer. Written anew, it is one to Go too.
		arguments, _ = json.Marshal(values)
		err = json.Unmarshal(arguments, &in)
	}
	return in, err
}

// schemaOf has properties even if there are none, since some models' APIs refuse an object without.
func schemaOf[T any]() *jsonschema.Schema {
	asFix := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[policy.FixValue](): must(jsonschema.For[policy.Fix](nil)),
	}
	schema := must(jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: asFix}))
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	return schema
}

// describe gives each parameter its description, and one type, since some models' APIs take no list of types.
func describe(object *jsonschema.Schema, words map[string]string, outer string) *jsonschema.Schema {
	for name, parameter := range object.Properties {
		parameter.Description = cmp.Or(words[outer+"."+name], words[name])
		parameter.Enum = choices[name]
		if at := slices.IndexFunc(parameter.Types, func(kind string) bool { return kind != "null" }); at >= 0 {
			parameter.Type, parameter.Types = parameter.Types[at], nil
		}
		describe(parameter, words, name)
		if parameter.Items != nil {
			describe(parameter.Items, words, name).Description = elements[name]
		}
	}
	return object
}

// must is for what only a mistake in the tools' types can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
