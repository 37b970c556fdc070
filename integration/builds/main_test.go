//go:build lane

// Package builds runs real builds, by Docker's own BuildKit and by buildkitd, beside the same builds under runc.
package builds

import (
	"errors"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"hardened/internal/node/runsc"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	profile = "steps"
	// config is what each test adds to.
	config = `version = 1
[[exceptions.steps.build]]
selectable = true
[profiles.steps]
network.allow = ["packages.example.com"]
`
	dropIn         = "/etc/systemd/system/docker.service.d/hardened-builds.conf"
	buildKitConfig = "/etc/buildkit/buildkitd.toml"
	buildKitState  = "/var/lib/buildkit"
	bridged        = "[worker.oci]\n  networkMode = \"bridge\"\n  cniBinaryPath = \"/usr/lib/cni\"\n"
)

var (
	fixture rig.Fixture
	// served is the folder that the outside's web server shows, under every name.
	served string

	docker    = &builder{name: "docker", start: startDocker}
	buildKitd = &builder{name: "buildkit", start: startBuildKit}
)

func TestMain(m *testing.M) {
	fixture = rig.SetUp("builders")
	// BusyBox's wget fails under Debian 12's.
	ownRunsc, err := runsc.Find()
	rig.OrExit(errors.Join(err, unix.Mount(rig.Built("runsc13/usr/bin/runsc"), ownRunsc, "", unix.MS_BIND, "")))
	served = filepath.Join(os.TempDir(), "served")
	state := filepath.Join(os.TempDir(), "buildkit")
	plugins := "/run/docker-client/cli-plugins"
	rig.PrependPath(rig.Built("buildkit"))
	rig.OrExit(errors.Join(
		os.Mkdir(served, 0o755), os.WriteFile(served+"/hello", []byte("hello from the mock\n"), 0o644),
		fixture.Outside.ServeWeb(http.FileServer(http.Dir(served))),
		os.Setenv("HARDENED_TEST_DOCKER", rig.Built("docker26")), rig.UseDocker(),
		os.MkdirAll(plugins, 0o755), os.Symlink(rig.Built("buildx/bin/docker-buildx"), plugins+"/docker-buildx"),
		os.MkdirAll(filepath.Dir(buildKitConfig), 0o755), os.WriteFile(buildKitConfig, []byte(bridged), 0o644),
		// The private host's /var/lib is an overlay, which cannot hold the layers of another.
		os.Mkdir(state, 0o711), os.MkdirAll(buildKitState, 0o711),
		unix.Mount(state, buildKitState, "", unix.MS_BIND, ""),
		rig.WriteConfig(layout.ConfigFile, config),
	))
	for _, b := range []*builder{docker, buildKitd} {
		rig.OrExit(hardened("install", b.name, "--builds", profile).Err())
		rig.OrExit(b.restart())
	}
	os.Exit(m.Run())
}

func hardened(args ...string) rig.Result { return rig.Run(rig.Hardened, args...) }

// builder is one of the two daemons. Its name is the one that install takes.
type builder struct {
	name   string
	start  func() (*rig.Daemon, error)
	daemon *rig.Daemon
}

func (b *builder) restart() (err error) {
	if b.daemon != nil {
		b.daemon.Stop()
	}
	b.daemon, err = b.start()
	return err
}

// startDocker gives dockerd the variables of the drop-in, as systemd would.
func startDocker() (*rig.Daemon, error) {
	cmd := exec.Command("dockerd")
	cmd.Env = append(os.Environ(), rig.UnitVariables("docker")...)
	return rig.StartDaemon(cmd, func() error { return rig.Run("docker", "version").Err() })
}

func startBuildKit() (*rig.Daemon, error) {
	cmd := exec.Command("buildkitd", "--allow-insecure-entitlement", "security.insecure")
	return rig.StartDaemon(cmd, func() error { return rig.Run("buildctl", "debug", "workers").Err() })
}

func withEach(t *testing.T, test func(*testing.T, *builder)) {
	t.Helper()
	for _, b := range []*builder{docker, buildKitd} {
		t.Run(b.name, func(t *testing.T) { test(t, b) })
	}
}

// start begins a stage with the fixture's root.
const start = "FROM scratch\nCOPY --from=root / /\n"

// command builds a Dockerfile with no cache. It takes the flags that both clients have.
// The image is then in the archive that save returns.
func (b *builder) command(t *testing.T, dockerfile string, flags ...string) (_ *exec.Cmd, save func() string) {
	t.Helper()
	context := t.TempDir()
	archive := filepath.Join(t.TempDir(), "image.tar")
	check.NoError(t, os.WriteFile(context+"/Dockerfile", []byte(dockerfile), 0o644))
	flags = append([]string{"build", "--no-cache", "--progress=plain"}, flags...)
	if b == buildKitd {
		return exec.Command("buildctl", append(flags, "--frontend=dockerfile.v0",
			"--local=context="+context, "--local=dockerfile="+context,
			"--local=root="+fixture.Root, "--opt=context:root=local:root",
			"--output=type=docker,name=built,dest="+archive)...), func() string { return archive }
	}
	flags = append(flags, "--build-context=root="+fixture.Root, "--tag=built", context)
	return exec.Command("docker", flags...), func() string {
		check.OK(t, rig.Run("docker", "save", "--output", archive, "built"))
		return archive
	}
}

// built is how a build went. Its progress is on stderr.
type built struct {
	rig.Result
	save func() string
}

func (b *builder) build(t *testing.T, dockerfile string, flags ...string) built {
	t.Helper()
	cmd, save := b.command(t, dockerfile, flags...)
	return built{rig.RunCmd(cmd), save}
}

// control is the same build with runc in the place of hardened.
func (b *builder) control(t *testing.T, dockerfile string, flags ...string) built {
	t.Helper()
	script := layout.ConfigDir + "/runtimes/" + b.name + "-builds"
	ours := check.Must(os.ReadFile(script))(t)
	check.NoError(t, os.WriteFile(script, []byte("#!/bin/sh\nexec "+rig.Runc+` "$@"`), 0o755))
	defer func() { check.NoError(t, os.WriteFile(script, ours, 0o755)) }()
	return b.build(t, dockerfile, flags...)
}

// printed returns what the steps wrote, without BuildKit's own lines, which repeat their commands.
func (b built) printed() string {
	var lines []string
	for _, match := range regexp.MustCompile(`(?m)^#\d+ \d+\.\d+ (.*)$`).FindAllStringSubmatch(b.Stderr, -1) {
		lines = append(lines, match[1])
	}
	return strings.Join(lines, "\n")
}

// succeeded ends the test unless the build did, and returns what its steps wrote.
func (b built) succeeded(t *testing.T) string {
	t.Helper()
	check.OK(t, b.Result)
	return b.printed()
}

// applyFix saves what `hardened why --fix build` prints, as its user would, until the test ends.
func applyFix(t *testing.T) {
	t.Helper()
	fix := check.OK(t, hardened("why", "--fix", "build"))
	check.Contains(t, fix, "[[exceptions.steps.build]]")
	file := layout.ConfigDir + "/conf.d/" + check.UniqueName("fix") + ".toml"
	check.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
	check.NodeFile(t, file, fix)
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
