//go:build lane

package oci

import (
	"encoding/json"
	"fmt"
	"hardened/integration/internal/rig"
	"hardened/integration/suites/internal/compare"
	"maps"
	"regexp"
	"strings"
	"testing"
)

var (
	// tapItem is an assertion that is not skipped, or diagnostics: a block, which these programs write as JSON, or a comment.
	tapItem = regexp.MustCompile(`(?m)^(ok|not ok) \d+ - (.*)$|^  ---\n((?s:.*?))^  \.\.\.$|^# (.+)$`)
	// variable is what differs from run to run in an assertion's text.
	variable = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|/[^ "]*\d{6,}[^ "]*`)
)

// casesOf makes a case of the program's exit code, and one of each assertion.
// A whole program is too coarse: most check no_new_privs, and would be excused all else for that.
func casesOf(program string, result rig.Result) compare.Results {
	cases := compare.Results{program: {Passed: result.Code == 0, Detail: result.Stderr}}
	addAssertions(cases, program+": ", result.Stdout, result.Stderr)
	return cases
}

func addAssertions(cases compare.Results, prefix, tap, stderr string) {
	var last, inner string
	seen := map[string]int{}
	for _, item := range tapItem.FindAllStringSubmatch(tap, -1) {
		if diagnostics := item[3] + item[4]; diagnostics != "" {
			var fields struct{ Stdout string }
			if json.Unmarshal([]byte(diagnostics), &fields) == nil && strings.HasPrefix(fields.Stdout, "TAP version") {
				inner = fields.Stdout
			} else if outcome, ok := cases[last]; ok && !outcome.Passed {
				cases[last] = compare.Outcome{Detail: outcome.Detail + "\n" + diagnostics}
			}
			continue
		}
		last = prefix + variable.ReplaceAllString(item[2], "*")
		if seen[last]++; seen[last] > 1 {
			last += fmt.Sprintf(" (%d)", seen[last])
		}
		switch {
		case inner != "": // the assertion only sums up the inspector's, which came just before it
			addAssertions(cases, last+": ", inner, stderr)
			inner = ""
		case item[1] == "ok":
			cases[last] = compare.Outcome{Passed: true}
		default:
			cases[last] = compare.Outcome{Detail: stderr}
		}
	}
}

func TestCasesOf(t *testing.T) {
	const tap = `TAP version 13
ok 1 - made /tmp/ocitest1234567
ok 2 # SKIP not set
not ok 3 - twice
# expect: 1
ok 4 - twice
  ---
  {"stdout": "TAP version 13\nok 1 - kept\nnot ok 2 - lost\n"}
  ...
not ok 5 - inside
1..5`
	got, want := casesOf("p", rig.Result{Stdout: tap, Stderr: "why", Code: 1}), compare.Results{
		"p": {Detail: "why"}, "p: made *": {Passed: true},
		"p: twice": {Detail: "why\nexpect: 1"}, "p: twice (2)": {Passed: true},
		"p: inside: kept": {Passed: true}, "p: inside: lost": {Detail: "why"},
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
