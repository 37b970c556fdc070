// Package policy tests drop-ins, and holds the answers of `hardened policy` against real containers.
package policy

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"hardened/internal/node/configfiles"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

var (
	fixture rig.Fixture
	dropIns = configfiles.DropInFolder(layout.ConfigFile)
)

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	// Each port and name of a case answers, so that a failure to reach it is a denial.
	rig.OrExit(fixture.Outside.ServeWeb(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	for _, port := range []string{"22", "5432", "8000"} {
		rig.OrExit(fixture.Outside.Serve(port, func(conn *net.TCPConn) { _, _ = io.Copy(conn, conn) }))
	}
	fixture.Outside.SetName("db", rig.Server4)
	fixture.Outside.SetName("web", rig.Server4)
	os.Exit(m.Run())
}

func hardened(args ...string) rig.Result { return rig.Run(rig.Hardened, args...) }

func write(t *testing.T, path, content string, mode os.FileMode) {
	t.Helper()
	check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check.NoError(t, os.WriteFile(path, []byte(content), mode))
}

// dropIn gives the node a drop-in until the test ends.
func dropIn(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(dropIns, name)
	write(t, path, content, 0o644)
	t.Cleanup(func() { check.NoError(t, os.RemoveAll(dropIns)) })
	return path
}

func bundleOf(t *testing.T, spec *specs.Spec) string { return check.Must(rig.WriteBundle(spec))(t) }
