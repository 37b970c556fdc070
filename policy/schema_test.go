package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened"
	"hardened/policy/internal/tomltree"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/pelletier/go-toml/v2"
)

func readSchema(t *testing.T) *jsonschema.Schema {
	var schema jsonschema.Schema
	content, err := os.ReadFile("../config.schema.json")
	if err = errors.Join(err, json.Unmarshal(content, &schema)); err != nil {
		t.Fatal(err)
	}
	return &schema
}

// schemaWalk visits each value that the schema allows. A place is a config with %s where the value goes.
type schemaWalk struct {
	*testing.T
	root *jsonschema.Schema
}

func (w schemaWalk) read(place, value string) error {
	text := strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf(place, value), "{"), "}")
	root, err := tomltree.Parse("config.toml", []byte(text))
	if err != nil {
		w.Fatal(err)
	}
	// The draft would keep a mistake in these five tables to itself.
	d := newDraft(testNode)
	readers := d.topReaders()
	readers["audit"] = func(table *tomltree.Key) error { return table.Read(d.auditReaders()) }
	l := layer{key: root, limits: map[string]setting{}, ceilings: map[string]setting{}}
	named := map[string]tomltree.Readers{
		"profiles": d.profileReaders(&l), "namespaces": d.menuReaders(&menu{}), groupsTable: new(Group).readers(),
	}
	for name, own := range named {
		readers[name] = func(key *tomltree.Key) error {
			return key.Each(func(table *tomltree.Key) error { return table.Read(own) })
		}
	}
	readers["exceptions"] = func(key *tomltree.Key) error {
		read := func(table *tomltree.Key) (*exception, error) {
			e := &exception{layer: l}
			return e, table.Read(d.exceptionReaders(e))
		}
		return key.Each(func(profile *tomltree.Key) error {
			return profile.Each(func(list *tomltree.Key) error {
				_, err := tomltree.Tables(list, 1, read)
				return err
			})
		})
	}
	return root.Read(readers)
}

func (w schemaWalk) visit(place string, s *jsonschema.Schema) {
	if s.Ref != "" {
		s = w.root.Definitions[filepath.Base(s.Ref)]
	}
	within := func(form string) string { return strings.Replace(place, "%s", form, 1) }
	switch {
	case s.Properties != nil:
		unknown, ok := errors.AsType[*tomltree.UnknownKeyError](w.read(place, "{no_such_key = 1}"))
		if keys := slices.Sorted(maps.Keys(s.Properties)); !ok || !slices.Equal(keys, unknown.Valid) {
			w.Errorf("%s: the schema has %v, and the reader %+v", place, keys, unknown)
		}
		for key, property := range s.Properties {
			if property.Description == "" && property.Ref == "" {
				w.Errorf("%s: %s has no description", place, key)
			}
			w.visit(within("{"+key+" = %s}"), property)
		}
	case s.AdditionalProperties != nil:
		w.visit(within("{name = %s}"), s.AdditionalProperties)
	case s.Items != nil:
		w.visit(within("[%s]"), s.Items)
	default:
		w.checkValues(place, s)
	}
}

// checkValues tells a fault of the value from one of its table, which lacks its other keys, by the key that the error
// names.
func (w schemaWalk) checkValues(place string, s *jsonschema.Schema) {
	keys := regexp.MustCompile(`(\w+) = `).FindAllStringSubmatch(place, -1)
	accepts := func(value string, want bool) {
		err := w.read(place, value)
		if isFault := err != nil && strings.Contains(err.Error(), keys[len(keys)-1][1]+": "); isFault == want {
			w.Errorf("%s: the schema and the reader differ on %s: %v", place, value, err)
		}
	}
	accepts("true", s.Type == "boolean")
	if _, isTable := errors.AsType[*tomltree.UnknownKeyError](w.read(place, "{no_such_key = 1}")); isTable {
		w.Errorf("%s: the reader takes a table", place)
	}
	for _, word := range s.Enum {
		accepts(fmt.Sprintf("%q", word), true)
	}
	if s.Enum != nil {
		words := regexp.MustCompile(`\(valid: (.*)\)`).FindStringSubmatch(fmt.Sprint(w.read(place, "'?'")))
		if words == nil || "["+strings.ReplaceAll(words[1], ",", "")+"]" != fmt.Sprint(s.Enum) {
			w.Errorf("%s: the schema has %v, and the reader %v", place, s.Enum, words)
		}
	}
	if s.Type == "integer" {
		for number, isInRange := range map[float64]bool{
			*s.Minimum - 1: false, *s.Minimum: true, *s.Maximum: true,
			*s.Maximum + 1: false,
		} {
			accepts(fmt.Sprint(int(number)), isInRange)
		}
	}
}

func TestSchemaHasTheKeysAndValuesOfTheReader(t *testing.T) {
	root := readSchema(t)
	schemaWalk{t, root}.visit("%s", root)
}

// shippedConfigs has the starter config with its commented keys in force.
func shippedConfigs(t *testing.T) map[string]string {
	configs := map[string]string{
		"builtin.toml":        string(builtinConfig),
		"config.toml.example": regexp.MustCompile(`(?m)^#([^ \n])`).ReplaceAllString(hardened.ExampleConfig(), "$1"),
	}
	examples, _ := filepath.Glob("../examples/*/profile.toml")
	for _, name := range examples {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		configs[name] = string(content)
	}
	return configs
}

func TestSchemaTakesOurConfigsAndNoMisspeltKey(t *testing.T) {
	schema, err := readSchema(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		var config map[string]any
		return errors.Join(toml.Unmarshal([]byte(text), &config), schema.Validate(config))
	}
	for name, text := range shippedConfigs(t) {
		if err := validate(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if validate("profiles.a.limits.memroy = '1g'") == nil {
		t.Error("a misspelt key passed")
	}
}
