package budget

import (
	"fmt"
	"hardened/internal/testutil/sources"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

var repository = os.DirFS("../../..")

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

type schema struct {
	Properties map[string]any
	Enum       []any
}

// decode also reads JSON, which YAML includes.
func decode(t *testing.T, name string, into any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(read(t, name)), into); err != nil {
		t.Fatal(err)
	}
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func TestTheSchemasHaveEachBudget(t *testing.T) {
	var config struct{ Definitions map[string]schema }
	var api struct {
		Components struct{ Schemas map[string]schema }
	}
	decode(t, "config.schema.json", &config)
	decode(t, "sandbox/internal/api/openapi.yaml", &api)
	schemas := api.Components.Schemas
	for _, b := range All {
		if config.Definitions["limits"].Properties[b.Key] == nil {
			t.Errorf("config.schema.json lacks %s", b.Key)
		}
		if name := jsonName(limitField(b)); schemas["Limits"].Properties[name] == nil {
			t.Errorf("Limits in openapi.yaml lacks %s", name)
		}
		if b.Used != nil && schemas["Usage"].Properties[jsonName(usageField(b))] == nil {
			t.Errorf("Usage in openapi.yaml lacks %s", jsonName(usageField(b)))
		}
		if b.Verdict != "" && !slices.Contains(schemas["Verdict"].Enum, any(string(b.Verdict))) {
			t.Errorf("Verdict in openapi.yaml lacks %s", b.Verdict)
		}
	}
}

func TestTheDocsHaveEachBudget(t *testing.T) {
	expect := func(page, pattern string) {
		if !regexp.MustCompile(pattern).MatchString(read(t, page)) {
			t.Errorf("nothing in %s matches %s", page, pattern)
		}
	}
	for _, b := range All {
		expect("docs/tasks.md", fmt.Sprintf("\n\\| `%s` \\|.*%s", b.Key, b.Verdict))
		if b.Verdict != "" {
			expect("docs/records.md", fmt.Sprintf("`%s`", b.Verdict))
		}
		if b.Headroom > 0 {
			expect("docs/learning.md", fmt.Sprintf("`%s`.*\\b%d\\b", b.Key, b.Headroom))
		}
	}
}

// A file may be about a budget or two. One that names more has a list, which a new budget would be missing from.
func TestOnlyFourFilesListTheBudgets(t *testing.T) {
	lists := []string{
		"policy/budgets.go", "hooks/record/report.go", "internal/node/budget/budget.go",
		"hooks/internal/assess/budgets.go",
	}
	names := map[string]*regexp.Regexp{}
	for _, b := range All {
		if b.Verdict != "" {
			const form = `"(limits\.)?%s[" ]|\b%s\b|(?i:limits|budgets)(\(\))?\.%s\b`
			names[b.Key] = regexp.MustCompile(fmt.Sprintf(form, b.Key, usageField(b).Name, limitField(b).Name))
		}
	}
	for file, text := range sources.Product(t, "../../..") {
		var named []string
		for key, name := range names {
			if name.MatchString(text) {
				named = append(named, key)
			}
		}
		if len(named) > 2 && !slices.Contains(lists, file) {
			t.Errorf("%s names %v; have it loop over budget.All", file, named)
		}
	}
}
