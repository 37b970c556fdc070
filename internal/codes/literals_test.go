package codes_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestEveryRefusalHasACode(t *testing.T) {
	module := os.DirFS("../..")
	found := 0
	check := func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == "integration", entry.Name() == "node_modules", entry.Name() == "testdata":
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go"), strings.HasSuffix(name, "_test.go"):
			return nil
		}
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, "../../"+name, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, literal := range refusalsIn(file) {
			found++
			if !slices.ContainsFunc(literal.Elts, setsCode) {
				t.Errorf("%s: this refusal has no code; use policy.Refuse", positions.Position(literal.Pos()))
			}
		}
		return nil
	}
	if err := fs.WalkDir(module, ".", check); err != nil {
		t.Fatal(err)
	}
	if found == 0 {
		t.Error("found no refusal, not even the one in policy.Refuse")
	}
}

func refusalsIn(file *ast.File) []*ast.CompositeLit {
	typeName := "policy.Refusal"
	if file.Name.Name == "policy" {
		typeName = "Refusal"
	}
	var literals []*ast.CompositeLit
	for node := range ast.Preorder(file) {
		literal, ok := node.(*ast.CompositeLit)
		if ok && literal.Type != nil && types.ExprString(literal.Type) == typeName {
			literals = append(literals, literal)
		}
	}
	return literals
}

func setsCode(element ast.Expr) bool {
	field, ok := element.(*ast.KeyValueExpr)
	return ok && types.ExprString(field.Key) == "Code"
}
