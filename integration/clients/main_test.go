//go:build lane

// Package clients runs Debian's builds of real clients through the gate, under Docker and Kubernetes.
package clients

import (
	"errors"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// The host in the image's name is never asked for it.
const image = "localhost/clients:test"

var (
	fixture rig.Fixture
	// usr is mounted, since importing it would take minutes. The image has the rest, with the trust stores.
	usr = rig.Built("software/root/usr")
	// root is the folder that the image is made of.
	root string
)

func TestMain(m *testing.M) {
	fixture = rig.SetUp("software", "kubernetes")
	root = filepath.Join(os.TempDir(), "clients")
	rig.OrExit(fixture.Outside.ServeWeb(site()))
	rig.OrExit(makeRoot())
	rig.OrExit(errors.Join(serveIntranet(), serveSSHAndPostgreSQL()))
	os.Exit(m.Run())
}

// The JDK's folder is there, under the mount, so that the runtime finds what it would in a whole image.
const copyScript = `mkdir "$1"
cp -R testdata "$1/case"
cp "$2" "$1/case/outside.pem"
CGO_ENABLED=0 go build -o "$1/case/fetch" testdata/fetch.go
chmod -R a+rX "$1"
cd "$0"
cp -a --parents bin lib* sbin etc usr/lib/jvm/java-??-*/lib/security "$1"
cd "$1"
mkdir -p root srv run/sshd var/lib/dpkg var/lib/apt/lists var/cache/apt
mkdir -m 1777 tmp
touch var/lib/dpkg/status`

// makeRoot puts the outside's authority among the image's roots, where a public one would be.
func makeRoot() error {
	if err := rig.Run("sh", "-ec", copyScript, filepath.Dir(usr), root, rig.WebRoot).Err(); err != nil {
		return err
	}
	return runOutside(root, "sh -eu /case/prepare.sh")
}

// runOutside runs a script under runc, in the outside's namespace. The options are for runc run.
func runOutside(root, script string, options ...string) error {
	spec := rig.NewSpec(root, "sh", "-ec", script)
	spec.Root.Readonly = false
	spec.Mounts = append(spec.Mounts, specs.Mount{Source: usr, Destination: "/usr", Options: []string{"bind", "ro"}})
	rig.JoinNamespace(spec, specs.NetworkNamespace, fixture.Outside.Path)
	bundle, err := rig.WriteBundle(spec)
	if err != nil {
		return err
	}
	return rig.Run(rig.Runc, append(append([]string{"run", "--bundle", bundle}, options...), check.UniqueName("outside"))...).Err()
}

// container is a running container of the image. It is removed when its test ends.
type container struct {
	// name is the one that hardened why takes.
	name string
	// enter is the engine's command that runs a program in it.
	enter []string
}

func (c container) sh(format string, args ...any) rig.Result {
	return rig.Run(c.enter[0], append(c.enter[1:len(c.enter):len(c.enter)], "sh", "-ec", fmt.Sprintf(format, args...))...)
}
