// Package task tests budgets, filesystem modes, lists of programs, tool scopes, the detector and the built-in profiles, on the real kernel.
package task

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

var fixture rig.Fixture

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	greeter := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte("hello from " + r.Host)) })
	rig.OrExit(fixture.Outside.ServeWeb(greeter))
	os.Exit(m.Run())
}

// job is a request with a writable root of its own, on a disk and on the LAN.
type job struct {
	*specs.Spec
	t           *testing.T
	runtime, id string
	flags       []string
}

// newJob takes the text that follows [profiles.default], and a command whose words are split at spaces.
func newJob(t *testing.T, profile, command string) *job {
	t.Helper()
	dir := t.TempDir()
	root, config := filepath.Join(dir, "root"), filepath.Join(dir, "config.toml")
	check.OK(t, rig.Run("cp", "-a", fixture.Root, root))
	check.NoError(t, os.WriteFile(filepath.Join(root, "etc/resolv.conf"), []byte("nameserver "+rig.Resolver), 0o644))
	const menu = `selectable = ["agent", "workspace", "compile", "judge", "adversarial", "red", "black", "gray", "white"]`
	check.NoError(t, os.WriteFile(config, []byte(menu+"\n[profiles.default]\n"+profile), 0o644))
	j := &job{Spec: rig.NewSpec(root, strings.Fields(command)...), t: t, runtime: rig.Hardened, id: check.UniqueName("job"), flags: []string{"--config", config}}
	j.Root.Readonly, j.Annotations = false, map[string]string{}
	j.Mounts = slices.DeleteFunc(j.Mounts, func(m specs.Mount) bool { return m.Destination == "/tmp" })
	rig.JoinNamespace(j.Spec, specs.NetworkNamespace, fixture.LAN.Path)
	t.Cleanup(func() { rig.Run(j.runtime, "delete", "--force", j.id) })
	return j
}

func shellJob(t *testing.T, profile, script string) *job {
	t.Helper()
	j := newJob(t, profile, "sh -c")
	j.Process.Args = append(j.Process.Args, "exec 2>&1\n"+script)
	return j
}

func (j *job) underRunc() *job {
	j.runtime, j.flags = rig.Runc, nil
	return j
}

func (j *job) under(profile string) *job {
	j.Process.Rlimits = nil
	return j.annotated("hardened.profile", profile)
}

func (j *job) annotated(name, value string) *job {
	j.Annotations[name] = value
	return j
}

// volume mounts a new folder of the host's, and returns it.
func (j *job) volume(destination string) string {
	dir := j.t.TempDir()
	j.Mounts = append(j.Mounts, specs.Mount{Source: dir, Destination: destination, Options: []string{"rbind", "rw"}})
	return dir
}

func (j *job) file(name string) string { return filepath.Join(j.Root.Path, name) }

// install adds a program to the root, as a file of its own.
func (j *job) install(from, to string) *job {
	check.NoError(j.t, os.MkdirAll(filepath.Dir(j.file(to)), 0o755))
	_ = os.Remove(j.file(to))
	check.NoError(j.t, rig.CopyProgram(from, j.file(to)))
	return j
}

func (j *job) run(options ...string) rig.Result {
	bundle := check.Must(rig.WriteBundle(j.Spec))(j.t)
	return rig.Run(j.runtime, slices.Concat(j.flags, []string{"run", "--bundle", bundle}, options, []string{j.id})...)
}

func (j *job) create() *job {
	j.t.Helper()
	check.OK(j.t, rig.Run(j.runtime, append(j.flags, "create", "--bundle", check.Must(rig.WriteBundle(j.Spec))(j.t), j.id)...))
	return j
}

func (j *job) start() *job {
	j.t.Helper()
	check.OK(j.t, j.run("--detach"))
	return j
}

func (j *job) do(verb string) rig.Result { return rig.Run(j.runtime, verb, j.id) }

// exec runs a command whose words are split at spaces, with further arguments that are not.
func (j *job) exec(command string, more ...string) rig.Result {
	return rig.Run(j.runtime, slices.Concat([]string{"exec", j.id}, strings.Fields(command), more)...)
}

func (j *job) sh(script string) rig.Result { return j.exec("sh -c", "exec 2>&1\n"+script) }

func (j *job) verdict(want record.Verdict) record.Report {
	j.t.Helper()
	return check.Verdict(j.t, j.id, want)
}

// ends runs the job, and checks its verdict and some parts of the reason.
func (j *job) ends(want record.Verdict, reason ...string) record.Report {
	j.t.Helper()
	result := j.run()
	report := j.verdict(want)
	if check.Contains(j.t, report.Reason, reason...); j.t.Failed() {
		j.t.Logf("%.2000v", result)
	}
	return report
}

func (j *job) denial(kind record.DenialKind, what string) record.Denial {
	j.t.Helper()
	denials := check.Must(rig.Why(j.id))(j.t).Denials
	i := slices.IndexFunc(denials, func(d record.Denial) bool { return d.Kind == kind && strings.Contains(d.What, what) })
	if i < 0 {
		j.t.Fatalf("no %s denial of %q among %+v", kind, what, denials)
	}
	return denials[i]
}

func patterns(report record.Report) string {
	var names []string
	for _, indicator := range report.Indicators {
		names = append(names, indicator.Pattern)
	}
	return strings.Join(names, " ")
}

func atLeast(t *testing.T, what string, got, least int64) {
	t.Helper()
	if got < least {
		t.Errorf("%s: got %d, want at least %d", what, got, least)
	}
}
