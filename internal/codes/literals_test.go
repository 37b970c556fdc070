package codes_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"hardened/internal/testutil/sources"
	"slices"
	"testing"
)

func TestEveryRefusalHasACode(t *testing.T) {
	found := 0
	for path, text := range sources.Product(t, "../..") {
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, path, text, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, literal := range refusalsIn(file) {
			found++
			if !slices.ContainsFunc(literal.Elts, setsCode) {
				t.Errorf("%s: this refusal has no code; use policy.Refuse", positions.Position(literal.Pos()))
			}
		}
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
