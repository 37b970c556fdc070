// Package records tests how long the audit log keeps a container, and by which names it is found.
package records

import (
	"hardened/integration/internal/rig"
	"os"
	"strings"
	"testing"
)

var fixture rig.Fixture

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	os.Exit(m.Run())
}

func hardened(words string) rig.Result { return rig.Run(rig.Hardened, strings.Fields(words)...) }
