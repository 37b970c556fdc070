package deptest

import (
	"strings"
	"testing"
)

// layer follows from where a package stands.
type layer int

const (
	product   layer = iota // all else
	base                   // directly in internal/, with what is below each
	node                   // internal/node
	formats                // policy and hooks/record
	tools                  // internal/ops and internal/authoring
	programs               // cmd and deploy
	testsOnly              // internal/testutil and internal/released
	tests                  // integration and api
)

func layerOf(name string) layer {
	isIn := func(folder string) bool { return strings.HasPrefix(name+"/", "hardened/"+folder+"/") }
	switch {
	case isIn("internal/node"):
		return node
	case isIn("internal/ops"), isIn("internal/authoring"):
		return tools
	case isIn("internal/testutil"), isIn("internal/released"):
		return testsOnly
	case isIn("internal"):
		return base
	case name == "hardened/policy", name == "hardened/hooks/record":
		return formats
	case isIn("cmd"), isIn("deploy"):
		return programs
	case isIn("integration"), isIn("api"):
		return tests
	}
	return product
}

// brokenRule returns the rule that an import breaks, or nothing.
func brokenRule(importer, imported string) string {
	from := layerOf(importer)
	to := layerOf(imported)
	switch {
	case from == base && to != base:
		return "base packages import only each other"
	case from == node && to != base && to != node && to != formats:
		return "internal/node imports only itself, base packages, policy and hooks/record"
	case to == tools && from != tools && from != programs && from != tests:
		return "only cmd, deploy, integration and other tools import internal/ops and internal/authoring"
	case to == testsOnly && from != testsOnly && from != tests:
		return "only tests import internal/testutil and internal/released"
	}
	return ""
}

// Imports does not have those of a package's tests, which may import anything.
func TestInternalHasItsLayers(t *testing.T) {
	for _, line := range list(t, `-f={{.ImportPath}} {{join .Imports " "}}`, "./...") {
		names := strings.Fields(line)
		for _, name := range names[1:] {
			isOurs := strings.HasPrefix(name+"/", "hardened/")
			if rule := brokenRule(names[0], name); isOurs && rule != "" {
				t.Errorf("%s imports %s, but %s", names[0], name, rule)
			}
		}
	}
}

func TestANewPackageIsHeldByWhereItStands(t *testing.T) {
	for _, test := range []struct {
		from, to  string
		isAllowed bool
	}{
		{"internal/new/below", "internal/linux", true},
		{"internal/new", "policy", false},
		{"internal/nodes", "internal/node/runsc", false},
		{"internal/node/new", "hooks/record", true},
		{"internal/node/new", "hooks", false},
		{"internal/ops/new", "runtime", true},
		{"internal/authoring/new", "internal/ops/new", true},
		{"deploy/new", "internal/ops/new", true},
		{"sandbox", "internal/authoring/new", false},
		{"cmd/new", "internal/testutil/new", false},
		{"internal/ops/new", "internal/released", false},
		{"integration/new", "internal/testutil/new", true},
	} {
		if rule := brokenRule("hardened/"+test.from, "hardened/"+test.to); (rule == "") != test.isAllowed {
			t.Errorf("%s imports %s: %q", test.from, test.to, rule)
		}
	}
}
