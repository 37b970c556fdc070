package policy

import (
	"encoding/json"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/authoring/cases"
	"hardened/internal/layout"
	"hardened/policy"
	"hardened/runtime"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestCasesAgreeWithRealContainers(t *testing.T) {
	write(t, layout.ConfigDir+"/secrets/payments", "the-real-key", 0o600)
	folders := check.Must(filepath.Glob(rig.Repository + "/examples/*"))(t)
	for _, folder := range append(folders, rig.Repository+"/internal/authoring/cases/testdata") {
		text := string(check.Must(os.ReadFile(folder + "/profile.toml"))(t))
		// Validators bear only on a scope's first command, and would not take the probe's.
		whole, unvalidated := configWith(t, text), configWith(t, regexp.MustCompile(`(?m)^arguments = .*`).ReplaceAllString(text, ""))
		var answer struct{ Results []cases.Result }
		check.NoError(t, json.Unmarshal([]byte(check.OK(t, hardened("--config", whole, "policy", "test", folder+"/cases.toml", "--json"))), &answer))
		for _, result := range answer.Results {
			t.Run(result.Case.String(), func(t *testing.T) {
				t.Parallel()
				config := unvalidated
				if result.Kind == cases.Exec {
					config = whole
				}
				check.Equal(t, "allowed", newTrial(t, result.Attempt, config).isAllowed(), result.Got == cases.Allow)
			})
		}
	}
}

// configWith returns a config that has a drop-in, and whose gates trust the test's web server.
func configWith(t *testing.T, dropIn string) string {
	dir := t.TempDir()
	write(t, dir+"/config.toml", fmt.Sprintf("profiles.default.network.roots = [%q]", rig.WebRoot), 0o644)
	write(t, dir+"/conf.d/profile.toml", dropIn, 0o644)
	return dir + "/config.toml"
}

// trial makes an attempt in a real container, in whose image every program is the probe.
type trial struct {
	*testing.T
	cases.Attempt
	config, root string
	// first is a program that the profile and the scope list.
	first string
}

func newTrial(t *testing.T, attempt cases.Attempt, config string) trial {
	tr := trial{T: t, Attempt: attempt, config: config, root: t.TempDir(), first: "/first"}
	profile, _ := check.Must((&runtime.Runtime{ConfigFile: config}).Config())(t).Profile(attempt.Profile)
	programs := profile.Programs
	if i := slices.IndexFunc(profile.Tools, func(tool policy.Tool) bool { return tool.Name == attempt.Tool }); i >= 0 {
		programs = profile.Tools[i].Programs
	}
	if programs != nil {
		tr.first = strings.ReplaceAll(programs[0], "*", "x")
	}
	tr.install(tr.first)
	write(t, tr.root+"/etc/resolv.conf", "nameserver "+rig.Resolver, 0o644)
	return tr
}

// install copies in another process. Here a parallel test's fork could hold the file open for writing, and it would not start.
func (t trial) install(program string) {
	check.OK(t, rig.Run("install", "-D", rig.Probe, t.root+program))
}

// command returns the arguments that run the probe as a container's first process.
func (t trial) command(id string, flags []string, probe ...string) []string {
	spec := rig.NewSpec(t.root, append([]string{t.first}, probe...)...)
	spec.Root.Readonly, spec.Process.Rlimits, spec.Annotations = false, nil, map[string]string{}
	spec.Mounts = slices.DeleteFunc(spec.Mounts, func(m specs.Mount) bool { return m.Destination == "/tmp" })
	rig.JoinNamespace(spec, specs.NetworkNamespace, fixture.LAN.Path)
	if t.Tool != "" {
		spec.Annotations["hardened.tool"] = t.Tool
	}
	return slices.Concat([]string{"--config", t.config, "--profile", t.Profile, "run", "--bundle", bundleOf(t.T, spec)}, flags, []string{id})
}

// start returns the id of a container that waits.
func (t trial) start() string {
	id := check.UniqueName("c")
	t.Cleanup(func() { hardened("delete", "--force", id) })
	check.OK(t, hardened(t.command(id, []string{"--detach"}, "wait")...))
	return id
}

// outcome is what the probe prints, or "killed".
func (t trial) outcome(probe ...string) string {
	id := check.UniqueName("c")
	result := hardened(t.command(id, nil, probe...)...)
	if result.Code == 128+int(syscall.SIGKILL) {
		check.Verdict(t, id, record.PolicyViolation)
		return "killed"
	}
	return check.OK(t, result)
}

// is tells success from denial. Any other outcome proves neither.
func (t trial) is(outcome, success string, denials ...string) bool {
	if outcome != success && !slices.Contains(denials, outcome) {
		t.Fatalf("neither allowed nor denied: %s", outcome)
	}
	return outcome == success
}

func (t trial) isAllowed() bool {
	switch t.Kind {
	case cases.Run:
		t.install(t.Subject)
		return t.is(t.outcome("start", t.Subject, "sleep", "0"), "ok\nok", "EACCES", "killed")
	case cases.Exec:
		return t.mayExec(check.Must(shellquote.Split(t.Subject))(t))
	case cases.Write:
		file := filepath.Clean(t.Subject)
		t.install(file)
		return t.is(t.outcome("fill", "buffered", file, "0"), "ok", "EROFS", "EACCES")
	case cases.Connect:
		return t.mayConnect()
	}
	method, target, _ := strings.Cut(t.Subject, " ")
	return t.status(strings.ToUpper(method), target) == 200
}

func (t trial) mayExec(args []string) bool {
	t.install(args[0])
	result := hardened(append([]string{"exec", t.start()}, args...)...)
	hasRun := strings.Contains(result.Stderr, "usage: probe")
	if !hasRun {
		check.Fails(t, result, "refused the ")
	}
	return hasRun
}
