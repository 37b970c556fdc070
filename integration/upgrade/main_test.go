//go:build lane

// Package upgrade starts containers with the released programs, under Docker, and then installs today's.
package upgrade

import (
	"errors"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/atomicfile"
	"hardened/internal/layout"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

const (
	installed = "/opt/hardened"
	secret    = "the-real-key"
	// config is as the release reads it. It is never edited to pass.
	config = `version = 1
selectable = ["brokered", "written", "printed", "listed", "gvisor"]

[profiles.default]
limits.memory = "256MiB"
network.allow = ["allowed.example:7", "203.0.113.10:77"]

[profiles.brokered]
network.allow = ["allowed.example:7", "203.0.113.10:77", "api.example"]
network.roots = ["` + rig.WebRoot + `"]
credentials = [{env = "API_TOKEN", file = "/etc/hardened/key", hosts = ["api.example"]}]

[profiles.written.limits]
disk_write = "16MiB"
exec_time = "10m"
processes = 32

[profiles.printed.limits]
output = "1MiB"

[profiles.listed]
programs = ["/bin/busybox", "/bin/probe"]

[profiles.gvisor]
isolation = "gvisor"
limits.tasks = 4096
`
)

var (
	fixture  rig.Fixture
	released = rig.Built("release/bin")
	current  = filepath.Dir(rig.Hardened)
)

func TestMain(m *testing.M) {
	fixture = rig.SetUp("build/fetch", "build/release/bin/hardened")
	for _, name := range []string{"allowed.example", "granted.example", "denied.example", "api.example"} {
		fixture.Outside.SetName(name, rig.Server4)
	}
	rig.Hardened = filepath.Join(installed, layout.RuntimeProgram)
	rig.OrExit(errors.Join(
		fixture.Outside.ServeWeb(http.HandlerFunc(judgeKey)),
		rig.CopyProgram(rig.Built("fetch"), filepath.Join(fixture.Root, "bin/fetch")),
		os.MkdirAll(layout.ConfigDir, 0o755),
		os.WriteFile(layout.ConfigFile, []byte(config), 0o644),
		os.WriteFile(filepath.Join(layout.ConfigDir, "key"), []byte(secret), 0o600),
		os.MkdirAll(installed, 0o755),
		install(released),
	))
	_, err := rig.StartDocker()
	rig.OrExit(err)
	rig.OrExit(rig.ImportImage(fixture.Root, rig.Image))
	os.Exit(m.Run())
}

func judgeKey(w http.ResponseWriter, r *http.Request) {
	_, _ = fmt.Fprintln(w, "the key is right:", r.Header.Get("Authorization") == "Bearer "+secret)
}

// install replaces each program by a rename, as a package does.
func install(from string) error {
	programs, err := os.ReadDir(from)
	for _, program := range programs {
		content, readErr := os.ReadFile(filepath.Join(from, program.Name()))
		err = errors.Join(err, readErr, atomicfile.Write(filepath.Join(installed, program.Name()), content, 0o755))
	}
	return err
}

func hardened(args ...string) rig.Result { return rig.Run(rig.Hardened, args...) }

// container is one that Docker runs, by its name.
type container string

func start(t *testing.T, runtime string) container {
	t.Helper()
	name := check.UniqueName(runtime)
	check.OK(t, rig.Run("docker", "run", "--detach", "--name", name, "--runtime", runtime,
		"--security-opt", "seccomp=unconfined", rig.Image, "probe", "wait"))
	return container(name)
}

func (c container) docker(command string, args ...string) rig.Result {
	return rig.Run("docker", slices.Concat([]string{command, string(c)}, args)...)
}

func (c container) sh(script string) rig.Result { return c.docker("exec", "sh", "-c", script) }
