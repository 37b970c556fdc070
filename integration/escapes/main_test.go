// Package escapes tests that what runc's published escapes needed is absent. Each test only
// looks: none gets out of a container, and none races. docs/design/threat-model.md maps advisories to them.
package escapes

import (
	"encoding/json"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestMain(m *testing.M) {
	rig.SetUp()
	os.Exit(m.Run())
}

// container is a request with an image of its own. It is deleted when its test ends.
type container struct {
	*specs.Spec
	t       *testing.T
	runtime string
	flags   []string
	id      string
}

func newContainer(t *testing.T, runtime, script string) *container {
	t.Helper()
	c := &container{Spec: rig.NewSpec(t.TempDir(), "sh", "-c", script), t: t, runtime: runtime, id: check.UniqueName("c")}
	check.NoError(t, rig.MakeRoot(c.Root.Path, true))
	t.Cleanup(func() { c.command("delete", "--force", c.id) })
	return c
}

func hardened(t *testing.T, script string) *container { return newContainer(t, rig.Hardened, script) }
func control(t *testing.T, script string) *container  { return newContainer(t, rig.Runc, script) }

// underEachLaunch runs a test on both ways into a container: a list of programs adds a stage of ours after libcontainer's init.
func underEachLaunch(t *testing.T, script string, test func(t *testing.T, c *container)) {
	t.Run("plain", func(t *testing.T) { test(t, hardened(t, script)) })
	t.Run("staged", func(t *testing.T) {
		c := hardened(t, script).under("programs = ['/bin/**']\npermit.new_privileges = false")
		rig.WithoutSudo(c.Spec)
		test(t, c)
	})
}

// under changes the default profile.
func (c *container) under(profile string) *container {
	path := filepath.Join(c.t.TempDir(), "config.toml")
	check.NoError(c.t, rig.WriteConfig(path, "[profiles.default]\n"+profile))
	c.flags = []string{"--config", path}
	return c
}

// file returns the host's path of something in the image.
func (c *container) file(path string) string { return filepath.Join(c.Root.Path, path) }

func (c *container) link(path, target string) *container {
	check.NoError(c.t, os.RemoveAll(c.file(path)))
	check.NoError(c.t, os.MkdirAll(filepath.Dir(c.file(path)), 0o755))
	check.NoError(c.t, os.Symlink(target, c.file(path)))
	return c
}

func (c *container) mount(mounts ...specs.Mount) *container {
	c.Mounts = append(c.Mounts, mounts...)
	return c
}

func (c *container) unmount(destinations ...string) *container {
	c.Mounts = slices.DeleteFunc(c.Mounts, func(m specs.Mount) bool { return slices.Contains(destinations, m.Destination) })
	return c
}

func volume(source, destination string, options ...string) specs.Mount {
	return specs.Mount{Source: source, Destination: destination, Options: append(options, "rbind")}
}

func (c *container) command(args ...string) rig.Result {
	return rig.Run(c.runtime, slices.Concat(c.flags, args)...)
}

func (c *container) launch(args ...string) rig.Result {
	return c.command(append(args, "--bundle", check.Must(rig.WriteBundle(c.Spec))(c.t), c.id)...)
}

func (c *container) run() rig.Result { return c.launch("run") }

// create returns the /proc folder of the waiting init.
func (c *container) create() string {
	c.t.Helper()
	check.OK(c.t, c.launch("create"))
	var state specs.State
	check.NoError(c.t, json.Unmarshal([]byte(check.OK(c.t, c.command("state", c.id))), &state))
	return "/proc/" + strconv.Itoa(state.Pid)
}

func (c *container) start() *container {
	c.t.Helper()
	check.OK(c.t, c.launch("run", "--detach"))
	return c
}

func (c *container) exec(script string, flags ...string) rig.Result {
	return c.command(slices.Concat([]string{"exec"}, flags, []string{c.id, "sh", "-c", script})...)
}
