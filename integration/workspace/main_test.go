//go:build lane

// Package workspace does a developer's work in a Debian 13 image under the profile workspace, beside runc.
// Run the tests of pods apart from Docker's, after which a pod with hostUsers: false cannot reach its root.
package workspace

import (
	"fmt"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

const (
	// The host in the image's name is never asked for it.
	image  = "localhost/workspace:test"
	mirror = "mirror.example"
	// ours is the name of the runtime, and of the RuntimeClass.
	ours = "hardened-workspace"
)

const nodeConfig = `selectable = ["workspace", "agent"]
profiles.workspace.network.allow = ["` + mirror + `:80"]`

const prepareScript = `cp -a "$0" "$1"
cd "$1"
echo "deb [trusted=yes] http://` + mirror + `/ ./" >etc/apt/sources.list
echo "developer ALL=(ALL) NOPASSWD: ALL" >etc/sudoers.d/developer
chroot . useradd --create-home --uid 1000 developer`

var (
	fixture rig.Fixture
	// root is the folder that the image is made of.
	root string
)

func TestMain(m *testing.M) {
	fixture = rig.SetUp("build/workspace/root")
	root = filepath.Join(os.TempDir(), "workspace")
	rig.OrExit(rig.Run("sh", "-ec", prepareScript, rig.Built("workspace/root"), root).Err())
	rig.OrExit(fixture.Outside.ServeWeb(http.FileServer(http.Dir(rig.Built("workspace/mirror")))))
	rig.OrExit(os.WriteFile(layout.ConfigFile, []byte(nodeConfig), 0o644))
	os.Exit(m.Run())
}

// container is a running container of the image, whose user is not root. It is removed when its test ends.
type container struct {
	// name is the one that hardened why takes.
	name string
	// cgroup is a part of the path of its cgroup, or of its pod's.
	cgroup string
	// enter is the engine's command that runs a program in it, with stdin.
	enter []string
}

func (c container) command(script string) *exec.Cmd {
	script = fmt.Sprintf("export PATH=/usr/sbin:/usr/bin; cd; %s", script)
	return exec.Command(c.enter[0], slices.Concat(c.enter[1:], []string{"sh", "-ec", script})...)
}

func (c container) sh(script string) rig.Result { return rig.RunCmd(c.command(script)) }

// idRange returns the node's id of the container's root, and how many ids it has.
func (c container) idRange(t *testing.T) (first, count int) {
	t.Helper()
	result := c.sh("cat /proc/self/uid_map")
	if _, err := fmt.Sscanf(result.Stdout, "0 %d %d", &first, &count); err != nil {
		t.Fatalf("%v in %v", err, result)
	}
	return first, count
}
