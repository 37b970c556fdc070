//go:build lane

package software

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestDocsListEveryProgram(t *testing.T) {
	var tested, listed []string
	for _, w := range slices.Concat(services, programs) {
		tested = append(tested, w.name)
	}
	slices.Sort(tested)
	tested = slices.Compact(tested)
	if len(tested) < 50 {
		t.Errorf("only %d programs are tested", len(tested))
	}

	page := string(check.Must(os.ReadFile(rig.Repository + "/docs/compatibility.md"))(t))
	_, table, _ := strings.Cut(page, "| Program | Its work |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	for _, row := range regexp.MustCompile("(?m)^\\| `(.+?)` ").FindAllStringSubmatch(table, -1) {
		listed = append(listed, row[1])
	}
	slices.Sort(listed)
	check.Equal(t, "the docs' list", strings.Join(listed, " "), strings.Join(tested, " "))
	check.Contains(t, page, strconv.Itoa(len(tested))+" programs each do real work")
}
