// Package api holds the product to what it has released. Nothing here depends on where internal code lies.
package api

import (
	"go/ast"
	"go/constant"
	"go/types"
	"hardened/internal/released"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

const buildTags = "-tags=seccomp,runc_nocriu,urfave_cli_no_docs,netgo,osusergo"

var loadProduct = sync.OnceValues(func() ([]*packages.Package, error) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax, Dir: "..", BuildFlags: []string{buildTags}}, "./...")
	return slices.DeleteFunc(loaded, isForTests), err
})

func isForTests(pkg *packages.Package) bool {
	return strings.HasPrefix(pkg.PkgPath, "hardened/integration") || pkg.Imports["testing"] != nil
}

func product(t *testing.T) []*packages.Package {
	t.Helper()
	loaded, err := loadProduct()
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("the product does not load:", err)
	}
	return loaded
}

// nodes yields each node of one type in the product's source.
func nodes[Node ast.Node](t *testing.T) iter.Seq2[*packages.Package, Node] {
	return func(yield func(*packages.Package, Node) bool) {
		for _, pkg := range product(t) {
			for _, file := range pkg.Syntax {
				for node := range ast.Preorder(file) {
					if found, ok := node.(Node); ok && !yield(pkg, found) {
						return
					}
				}
			}
		}
	}
}

// text returns the value of a constant string, and otherwise nothing.
func text(pkg *packages.Package, expression ast.Expr) string {
	if value := pkg.TypesInfo.Types[expression].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}

func sorted(lines []string) []string { return slices.Compact(slices.Sorted(slices.Values(lines))) }

// The programs on urfave/cli check their own flags.
func TestReleasedFlagsOfThePlainPrograms(t *testing.T) {
	definer := regexp.MustCompile(`^(Bool|String|Int|Duration)(Var)?$`)
	var lines []string
	for pkg, call := range nodes[*ast.CallExpr](t) {
		callee := typeutil.StaticCallee(pkg.TypesInfo, call)
		if callee == nil || callee.Pkg().Path() != "flag" || !definer.MatchString(callee.Name()) {
			continue
		}
		if name := text(pkg, call.Args[len(call.Args)-3]); name != "" {
			lines = append(lines, pkg.PkgPath+" --"+name+" "+strings.TrimSuffix(callee.Name(), "Var"))
		}
	}
	released.Check(t, "flag", sorted(lines))
}

func TestReleasedRoutesMetricsAndAnnotations(t *testing.T) {
	for kind, form := range map[string]*regexp.Regexp{
		"route":      regexp.MustCompile(`^(GET|POST|PUT|PATCH|DELETE) /\S*$`),
		"metric":     regexp.MustCompile(`^hardened_[a-z_]+$`),
		"annotation": regexp.MustCompile(`^hardened\.(profile|tool)$`),
	} {
		var lines []string
		for pkg, literal := range nodes[*ast.BasicLit](t) {
			if value := text(pkg, literal); form.MatchString(value) {
				lines = append(lines, value)
			}
		}
		released.Check(t, kind, sorted(lines))
	}
}

func TestReleasedMCPTools(t *testing.T) {
	var lines []string
	for pkg, pair := range nodes[*ast.KeyValueExpr](t) {
		key, _ := pair.Key.(*ast.Ident)
		field, _ := pkg.TypesInfo.Uses[key].(*types.Var)
		if field == nil || field.Name() != "Name" || field.Pkg().Name() != "mcp" {
			continue
		}
		if name := text(pkg, pair.Value); name != "" {
			lines = append(lines, name)
		}
	}
	released.Check(t, "mcp", sorted(lines))
}
