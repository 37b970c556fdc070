// Package privileges tests permit.new_privileges on the real kernel: what the monitor sees of setuid programs, and
// that the floor holds for the root that they make.
package privileges

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const (
	private = "user_namespace = 'private'\n"
	permit  = private + "permit.new_privileges = true\n"
	// sudo runs the program that follows as root.
	sudo = "/bin/sudo root "
	user = 1000
)

var fixture rig.Fixture

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	os.Exit(m.Run())
}

// job is a request by an ordinary user with no HOME, on the LAN, with a writable root of its own.
type job struct {
	*specs.Spec
	t          *testing.T
	id, config string
}

// newJob takes the text that follows [profiles.default], and a script.
func newJob(t *testing.T, profile, script string) *job {
	t.Helper()
	dir := t.TempDir()
	root := filepath.Join(dir, "root")
	j := &job{
		Spec: rig.NewSpec(root, "sh", "-c", "exec 2>&1\n"+script),
		t:    t, id: check.UniqueName("job"), config: filepath.Join(dir, "config.toml"),
	}
	check.OK(t, rig.Run("cp", "-a", fixture.Root, root))
	check.NoError(t, os.WriteFile(j.config, []byte("[profiles.default]\n"+profile), 0o644))
	j.install("bin/sudo", 0, os.ModeSetuid)
	j.Root.Readonly = false
	j.Process.User = specs.User{UID: user, GID: user}
	j.Process.Capabilities = &specs.LinuxCapabilities{Bounding: rig.DockerCapabilities}
	rig.JoinNamespace(j.Spec, specs.NetworkNamespace, fixture.LAN.Path)
	t.Cleanup(func() { rig.Run(rig.Hardened, "delete", "--force", j.id) })
	return j
}

func (j *job) file(name string) string { return filepath.Join(j.Root.Path, name) }

// install adds a copy of the probe, with an owner and a setuid or setgid bit.
func (j *job) install(name string, owner int, bit os.FileMode) {
	check.NoError(j.t, rig.CopyProgram(rig.Probe, j.file(name)))
	check.NoError(j.t, os.Chown(j.file(name), owner, owner))
	check.NoError(j.t, os.Chmod(j.file(name), 0o755|bit))
}

func (j *job) run(options ...string) rig.Result {
	bundle := check.Must(rig.WriteBundle(j.Spec))(j.t)
	run := []string{"--config", j.config, "run", "--bundle", bundle}
	return rig.Run(rig.Hardened, slices.Concat(run, options, []string{j.id})...)
}

func (j *job) start() *job {
	j.t.Helper()
	check.OK(j.t, j.run("--detach"))
	return j
}

func (j *job) exec(script string) rig.Result {
	return rig.Run(rig.Hardened, "exec", j.id, "sh", "-c", "exec 2>&1\n"+script)
}

func (j *job) verdict(want record.Verdict) record.Report {
	j.t.Helper()
	return check.Verdict(j.t, j.id, want)
}

// isClean checks that a container was denied nothing, and raised no indicator.
func (j *job) isClean(want record.Verdict) record.Report {
	j.t.Helper()
	report := j.verdict(want)
	if len(report.Denials)+len(report.Indicators)+len(report.Absent) > 0 {
		j.t.Errorf("want nothing held against it, got %+v, %+v and %+v",
			report.Denials, report.Indicators, report.Absent)
	}
	return report
}

// takeovers are the ways in which a container comes to its monitor.
var takeovers = map[string]func(testing.TB){
	"registered": func(testing.TB) {},
	"crashed":    check.CrashMonitor,
	"replaced": func(t testing.TB) {
		old := rig.MonitorPID()
		check.OK(t, rig.Run(rig.Monitor, "--replace"))
		check.AwaitMonitorAfter(t, old)
	},
}

func lines(each ...string) string { return strings.Join(each, "\n") }
