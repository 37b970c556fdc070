//go:build lane

// Package compose runs a Docker Compose stack of nginx, an application, PostgreSQL and Redis, with a brokered key.
package compose

import (
	"errors"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"path/filepath"
	"testing"
)

var (
	// root is what the image is made of. Its /usr is mounted, since importing that would take minutes.
	root = rig.Built("software/root")
	// stackDir is a copy of testdata that every user can read, whatever the checkout's modes are.
	stackDir string
)

func TestMain(m *testing.M) {
	outside := rig.SetUp("compose").Outside
	outside.StopCounting()
	rig.PrependPath(rig.Built("compose/bin"))
	stackDir = filepath.Join(os.TempDir(), "stack")
	rig.OrExit(errors.Join(
		outside.ServeWeb(&api),
		os.CopyFS(stackDir, os.DirFS("testdata")),
		os.WriteFile("/etc/hardened/api.key", []byte(key), 0o600),
		rig.Run("install", "-m", "644", "testdata/config.toml", layout.ConfigFile).Err()))
	_, err := rig.StartDocker()
	rig.OrExit(err)
	rig.OrExit(rig.ImportImage(root, "software", "/usr"))
	os.Exit(m.Run())
}
