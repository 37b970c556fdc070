// Package guides follows the README and the pages in docs/guides as they are written, in a private host.
// The images and the hosts that they name are fakes.
package guides

import (
	"hardened/integration/internal/rig"
	"net/http"
	"os"
	"testing"
)

var fixture rig.Fixture

func TestMain(m *testing.M) {
	fixture = rig.SetUp(targets...)
	fixture.Outside.StopCounting()
	rig.OrExit(fixture.Outside.ServeWeb(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	os.Exit(m.Run())
}

// targets are made before the tests enter the private host, which has no network. The lane adds its own.
var targets = []string{"guide-tools"}

func TestTheSandboxGuide(t *testing.T) {
	m := newMachine(t)
	m.follow(readPage(t, "docs/guides/sandbox.md"))
	m.checkUndone()
}
