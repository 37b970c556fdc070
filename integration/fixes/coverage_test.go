package fixes

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/codes"
	"hardened/internal/node/budget"
	"hardened/policy"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// allCodes reads the constants from the source, so that none can be forgotten.
func allCodes(t *testing.T) (all []codes.Code) {
	for _, name := range check.Must(filepath.Glob(filepath.Join(rig.Repository, "internal/codes/*.go")))(t) {
		file := check.Must(parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution))(t)
		for node := range ast.Preorder(file) {
			constant, ok := node.(*ast.ValueSpec)
			if ok && file.Name.Name == "codes" {
				quoted := constant.Values[0].(*ast.BasicLit).Value
				all = append(all, codes.Code(check.Must(strconv.Unquote(quoted))(t)))
			}
		}
	}
	if !slices.Contains(all, codes.Budget) {
		t.Fatalf("found only the codes %q", all)
	}
	return all
}

func TestEveryCodeAndBudgetHasARowForEachCaller(t *testing.T) {
	var wanted []row
	for _, code := range allCodes(t) {
		if code != codes.Killed { // a caller has asked for that, so there is nothing to fix
			wanted = append(wanted, row{code: code})
		}
	}
	for _, b := range budget.All {
		wanted = append(wanted, row{code: codes.Budget, budget: b.Key})
	}
	for _, want := range wanted {
		isProvoked := false
		for _, c := range callers {
			isListed := false
			for _, r := range allRows() {
				if e := c.expects(r); r.code == want.code && (want.budget == "" || r.budget == want.budget) {
					isProvoked = isProvoked || e.outcome != 0
					isListed = isListed || e.outcome != 0 || e.whyNot != ""
				}
			}
			if !isListed && c.kind() != policy.PodCaller {
				t.Errorf("there is no row for %s", jobOf(want, c).name)
			}
		}
		if !isProvoked {
			t.Errorf("no row provokes %s %s", want.code, want.budget)
		}
	}
}

func TestTheManualListsEveryCode(t *testing.T) {
	page := check.Must(os.ReadFile(filepath.Join(rig.Repository, "docs/fixes.md")))(t)
	_, table, _ := strings.Cut(string(page), "\n## Codes\n")
	var listed []codes.Code
	for _, match := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|").FindAllStringSubmatch(table, -1) {
		listed = append(listed, codes.Code(match[1]))
	}
	check.Equal(t, "the codes in docs/fixes.md", fmt.Sprint(listed), fmt.Sprint(allCodes(t)))
}
