// Package integration tests the built programs on the real kernel, in a private host. Each
// protection is tested by its effect, beside a control that shows runc to allow the same thing.
package integration

import (
	"errors"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

var (
	root    string // with busybox and the probe
	outside *rig.Outside
	lan     *rig.Network
)

func TestMain(m *testing.M) {
	fixture := rig.SetUp()
	root, outside, lan = fixture.Root, fixture.Outside, fixture.LAN
	os.Exit(m.Run())
}

var dockerd = sync.OnceValues(func() (*rig.Daemon, error) {
	daemon, err := rig.StartDocker()
	if err == nil {
		err = rig.ImportImage(root, rig.Image)
	}
	return daemon, err
})

func docker(t *testing.T, args ...string) rig.Result {
	t.Helper()
	_, err := dockerd()
	check.NoError(t, err)
	return rig.Run("docker", args...)
}

// dockerRun runs a container to its end and removes it. The image comes after the options, which are split at spaces.
func dockerRun(t *testing.T, runtime, options string, command ...string) rig.Result {
	t.Helper()
	return docker(t, slices.Concat([]string{"run", "--rm", "--runtime", runtime}, strings.Fields(options), []string{rig.Image}, command)...)
}

// dockerStart leaves a container running until the test ends, and returns its name.
func dockerStart(t *testing.T, runtime, options string, command ...string) string {
	t.Helper()
	name := check.UniqueName(runtime)
	t.Cleanup(func() { docker(t, "rm", "--force", name) })
	check.OK(t, docker(t, slices.Concat([]string{"run", "--detach", "--name", name, "--runtime", runtime}, strings.Fields(options), []string{rig.Image}, command)...))
	if slices.Contains(command, "wait") || slices.Contains(command, "serve") {
		check.Eventually(t, "waiting", func() string { return docker(t, "logs", name).Stdout })
	}
	return name
}

func hardened(args ...string) rig.Result { return rig.Run(rig.Hardened, args...) }

// probe returns a request to run the probe. Its arguments are split at spaces.
func probe(args string) *specs.Spec { return rig.NewSpec(root, strings.Fields("probe "+args)...) }

func shell(script string) *specs.Spec { return rig.NewSpec(root, "sh", "-c", script) }

func onLAN(spec *specs.Spec) *specs.Spec {
	rig.JoinNamespace(spec, specs.NetworkNamespace, lan.Path)
	return spec
}

func binding(spec *specs.Spec, source, destination string, options ...string) *specs.Spec {
	spec.Mounts = append(spec.Mounts, specs.Mount{Source: source, Destination: destination, Options: append(options, "rbind")})
	return spec
}

func withCapability(spec *specs.Spec, name string) *specs.Spec {
	sets := append(slices.Clone(spec.Process.Capabilities.Bounding), name)
	spec.Process.Capabilities = &specs.LinuxCapabilities{Bounding: sets, Effective: sets, Permitted: sets}
	return spec
}

// openDir returns a new folder for a hook that runs in the container's namespaces, whose root may not be the node's.
func openDir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	check.NoError(t, errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o777)))
	return dir
}

func bundleOf(t *testing.T, spec *specs.Spec) string {
	t.Helper()
	return check.Must(rig.WriteBundle(spec))(t)
}

// newID returns an id, whose container is deleted when the test ends.
func newID(t *testing.T, runtime string) string {
	id := check.UniqueName("c")
	t.Cleanup(func() { rig.Run(runtime, "delete", "--force", id) })
	return id
}

// run runs a request to its end, with no engine.
func run(t *testing.T, spec *specs.Spec, flags ...string) (rig.Result, string) {
	t.Helper()
	id := newID(t, rig.Hardened)
	return hardened(append(flags, "run", "--bundle", bundleOf(t, spec), id)...), id
}

// control runs a request under runc.
func control(t *testing.T, spec *specs.Spec) rig.Result {
	t.Helper()
	return rig.Run(rig.Runc, "run", "--bundle", bundleOf(t, spec), newID(t, rig.Runc))
}

// start leaves a request running, and returns its id.
func start(t *testing.T, spec *specs.Spec, flags ...string) string {
	t.Helper()
	id := newID(t, rig.Hardened)
	check.OK(t, hardened(append(flags, "run", "--detach", "--bundle", bundleOf(t, spec), id)...))
	return id
}

// config returns the flags that select a config file with the given text.
func config(t *testing.T, text string) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	check.NoError(t, rig.WriteConfig(path, text))
	return []string{"--config", path}
}

// configFrom follows a hint of the form "set LINE under [TABLE]".
func configFrom(t *testing.T, hint string) []string {
	t.Helper()
	_, advice, _ := strings.Cut(hint, "set ")
	line, table, ok := strings.Cut(advice, " under ")
	if !ok {
		t.Fatalf("%q gives no line", hint)
	}
	return config(t, table[:strings.IndexByte(table, ']')+1]+"\n"+line)
}

func denial(t *testing.T, report record.Report, what string) record.Denial {
	t.Helper()
	i := slices.IndexFunc(report.Denials, func(d record.Denial) bool { return strings.Contains(d.What, what) })
	if i < 0 {
		t.Fatalf("no denial of %s among %+v", what, report.Denials)
	}
	return report.Denials[i]
}
