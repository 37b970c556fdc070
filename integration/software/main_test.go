//go:build lane

// Package software runs Debian's and conda-forge's builds of real programs under the built-in profiles, through Docker.
// Each has a folder in testdata, whose scripts make it do real work and print the result.
package software

import (
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"sync"
	"testing"
)

const nodeConfig = `selectable = ["debug", "compile", "judge"]
profiles.compile.filesystem.writable = ["/out"]`

var (
	root    = rig.Built("software/root")
	outside *rig.Outside
	// mk/software.mk lists the packages of each image. Importing all of the second would take minutes.
	shared = newImage("root")
	extra  = newImage("extra", "/usr", "/opt")
)

// image is a folder of build/software, which is imported when a test first needs it.
type image struct {
	name string
	load func() error
	// volumes are the options of docker run that mount what is not imported.
	volumes []string
}

func newImage(name string, mounted ...string) *image {
	dir := rig.Built("software/" + name)
	made := &image{name: name, load: sync.OnceValue(func() error { return rig.ImportImage(dir, name, mounted...) })}
	for _, path := range mounted {
		made.volumes = append(made.volumes, "--volume", dir+path+":"+path+":ro")
	}
	return made
}

func TestMain(m *testing.M) {
	outside = rig.SetUp("software", "build/software/extra").Outside
	rig.OrExit(rig.WriteConfig(layout.ConfigFile, nodeConfig))
	_, err := rig.StartDocker()
	rig.OrExit(err)
	os.Exit(m.Run())
}
