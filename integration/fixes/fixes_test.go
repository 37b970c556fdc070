package fixes

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/codes"
	"hardened/internal/layout"
	"hardened/policy"
	"hardened/sandbox/client"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// row is one way to be told no. Its command succeeds if it exits with 0 and its output ends in "ok".
type row struct {
	code codes.Code
	// budget is the key of the one that it reaches, and variant tells it from other rows with its code.
	budget, variant string
	// profile has the lines of its profile's table. If language is set, it has the limits of a language that runs the
	// script under that profile.
	profile, language string
	isUnselectable    bool
	// node is config for the whole node, and subIDs its /etc/subuid. A row with either runs alone.
	node, subIDs string
	// script is for sh. A command runs with no shell.
	script, command string
	// execs is how often it runs in a container that has started. If it is zero, it is the container's own command.
	execs int
	// pause comes before those, and after acts on the container after them.
	pause time.Duration
	after func(t *testing.T, container string)

	// flags are for Docker, manifest for a pod, and asked and env for a sandbox.
	manifest []string
	flags    string
	isOnline bool
	asked    client.Confinement
	env      []string

	// Each code needs the first two. A pod has rows where its words differ, and where a row needs an annotation.
	docker, sandbox, pod expectation
}

func (r row) args() []string {
	if r.command != "" {
		return strings.Fields(r.command)
	}
	return []string{"sh", "-c", r.script}
}

// expectation is what a row's fix does for one caller. With the zero value, another row is for that caller.
type expectation struct {
	outcome outcome
	// words are in the refusal or in the hint.
	words string
	// whyNot says why the caller cannot provoke it here. If decide is set, policy is then asked directly.
	whyNot string
	decide func(*policy.Profile) finding
}

type outcome int

const (
	// permitted means that the fix makes the job succeed, and allowed that `hardened allow` does too.
	permitted outcome = iota + 1
	allowed
	// forbidden means that the fix says that nothing can permit it.
	forbidden
	// explained means that there is no edit to make, and the words say what to do.
	explained
)

func works(words string) expectation   { return expectation{outcome: permitted, words: words} }
func allows(words string) expectation  { return expectation{outcome: allowed, words: words} }
func never(words string) expectation   { return expectation{outcome: forbidden, words: words} }
func says(words string) expectation    { return expectation{outcome: explained, words: words} }
func cannot(whyNot string) expectation { return expectation{whyNot: whyNot} }

// inPolicy has policy decide with no container.
func (e expectation) inPolicy(whyNot string, decide func(*policy.Profile) finding) expectation {
	e.whyNot = whyNot
	e.decide = decide
	return e
}

// finding is a refusal, a kill or a denial.
type finding struct {
	code  codes.Code
	fix   *policy.Fix
	words string
}

func (f finding) String() string { return fmt.Sprintf("%s: %s; %v", f.code, f.words, f.fix) }

func findingsOf(r record.Report) []finding {
	all := []finding{{r.Cause, r.Fix, r.Reason}}
	for _, d := range slices.Concat(r.Denials, r.Absent) {
		all = append(all, finding{d.Code, d.Fix.Get(), d.What})
	}
	return all
}

func allRows() []row { return slices.Concat(refusals, denials, limits(), egress()) }

func jobOf(r row, c caller) job {
	name := strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s", c.kind(), r.code, r.budget, r.variant)), "-")
	return job{row: r, name: name}
}

func TestEveryFixIsTrue(t *testing.T) {
	saveDropIn(t, "00-rows", configOfRows())
	t.Cleanup(func() { removeDropIns(t, "*") }) // not before, since other rows may be reading them
	for _, r := range allRows() {
		for _, c := range callers {
			j, want := jobOf(r, c), c.expects(r)
			if want.outcome == 0 {
				continue
			}
			t.Run(j.name, func(t *testing.T) {
				switch {
				case j.subIDs != "":
					check.NodeFile(t, "/etc/subuid", j.subIDs)
				case j.node == "":
					t.Parallel()
				default:
					saveDropIn(t, "01-node", j.node)
					t.Cleanup(func() { removeDropIns(t, "01-node", j.name) })
				}
				prove(t, c, j, want)
			})
		}
	}
}

// configOfRows gives each job a profile of its own, so that no fix helps another.
func configOfRows() string {
	var tables strings.Builder
	selectable := map[policy.CallerKind]string{}
	for _, r := range allRows() {
		for _, c := range callers {
			if c.expects(r).outcome == 0 {
				continue
			}
			name := jobOf(r, c).name
			fmt.Fprintf(&tables, "[profiles.%s]\n%s\n", name, r.profile)
			if r.isOnline && c.kind() == policy.SandboxCaller {
				fmt.Fprintf(&tables, "network.proxy = 'http://%s'\n", nodeServer)
			}
			if r.language != "" {
				const format = "[sandbox.languages.%s]\nprofile = %[1]q\nsource = 'a'\nrun = ['sh', 'a']\n%s\n"
				fmt.Fprintf(&tables, format, name, r.language)
			}
			if !r.isUnselectable {
				selectable[c.kind()] += fmt.Sprintf("%q, ", name)
			}
		}
	}
	engines := selectable[policy.DockerCaller] + selectable[policy.PodCaller]
	const format = "selectable = [%s]\n[sandbox]\nprofiles = [%s]\n%s"
	return fmt.Sprintf(format, engines, selectable[policy.SandboxCaller], &tables)
}

func prove(t *testing.T, c caller, j job, want expectation) {
	first, found := provoke(t, c, j, want)
	check.Contains(t, found.String(), want.words)
	if c.kind() != policy.DockerCaller && strings.Contains(found.String(), " --") {
		t.Errorf("these are Docker's words: %s", found)
	}
	fix := cmp.Or(found.fix, &policy.Fix{})
	check.Equal(t, "whether nothing can permit it", fix.IsNever, want.outcome == forbidden)
	check.Equal(t, "whether it offers hardened allow", fix.Allow != "", want.outcome == allowed)
	if want.outcome == forbidden || want.outcome == explained {
		check.Equal(t, "edits and asks", len(fix.Edits)+len(fix.Asks), 0)
		return
	}
	if first.isOK {
		t.Fatalf("it succeeded with no fix:\n%s", first.output)
	}
	if want.outcome == allowed {
		proveAllow(t, c, j, fix.Allow)
	}

	dropIn := policy.DropIn([]*policy.Fix{fix})
	if first.container != "" && want.decide == nil {
		dropIn = check.OK(t, hardened("why", "--fix", first.container))
	}
	saveDropIn(t, j.name, dropIn)
	j.asks = fix.Asks
	if second := try(t, c, j); !second.isOK {
		t.Errorf("it still fails with %q and the drop-in\n%s\n%s", j.asks, dropIn, second.output)
	}
}

// provoke runs a job with no fix, and returns what was said of it under the row's code.
func provoke(t *testing.T, c caller, j job, want expectation) (first attempt, found finding) {
	if want.decide != nil {
		if want.outcome == permitted {
			first = try(t, c, j)
		}
		found = want.decide(profileOf(t, c, j))
		check.Equal(t, "the code", found.code, j.code)
		return first, found
	}
	first = try(t, c, j)
	hasCode := func(f finding) bool { return f.code == j.code }
	eventually(t, func() error {
		all := first.told
		if first.container != "" {
			all = findingsOf(check.Must(rig.Why(first.container))(t))
		}
		i := slices.IndexFunc(all, hasCode)
		if i < 0 {
			return fmt.Errorf("no %s among %q after\n%s", j.code, all, first.output)
		}
		found = all[i]
		return nil
	})
	// A caller of the service cannot ask `hardened why`, so what can be permitted must be in its answer too.
	hasFix := func(f finding) bool { return hasCode(f) && f.fix.String() == found.fix.String() }
	isTold := slices.ContainsFunc(first.told, hasFix)
	isInResult := j.code != codes.AbsentSyscall && j.code != codes.Idle
	if c.kind() == policy.SandboxCaller && want.outcome <= allowed && isInResult && !isTold {
		t.Errorf("hardened why has %q, but the caller was told %q", found, first.told)
	}
	return first, found
}

func try(t *testing.T, c caller, j job) (last attempt) {
	if j.execs == 0 {
		return c.run(t, j)
	}
	container := c.start(t, j)
	time.Sleep(j.pause)
	for range j.execs {
		last = c.exec(t, j, container)
	}
	if j.after != nil {
		j.after(t, container)
	}
	return last
}

func proveAllow(t *testing.T, c caller, j job, destination string) {
	container := c.start(t, j)
	check.Equal(t, "success before hardened allow", c.exec(t, j, container).isOK, false)
	eventually(t, func() error {
		page := check.OK(t, hardened("why", container))
		if !strings.Contains(page, "hardened allow "+container+" "+destination+"\n") {
			return fmt.Errorf("hardened allow is not offered:\n%s", page)
		}
		return nil
	})
	check.OK(t, hardened("allow", container, destination))
	if again := c.exec(t, j, container); !again.isOK {
		t.Errorf("it still fails after hardened allow %s:\n%s", destination, again.output)
	}
}

var testNode = policy.Node{
	Arch: "amd64", MaxOpenFiles: 1 << 20,
	Size: policy.Limits{Memory: 16 << 30, MilliCPUs: 8000, Tasks: 32768, OpenFiles: 1 << 20},
}

func profileOf(t *testing.T, c caller, j job) *policy.Profile {
	text := fmt.Sprintf("[profiles.%s]\n%s", j.name, j.profile)
	config := check.Must(policy.ParseConfig(layout.ConfigFile, []byte(text), testNode))(t)
	return check.Must(config.ProfileFor(policy.Caller{Kind: c.kind(), Image: rig.Image}, j.name))(t)
}

var dropIns = filepath.Join(layout.ConfigDir, "conf.d")

// saveDropIn renames the file into place, since other rows are reading the config.
func saveDropIn(t *testing.T, name, text string) {
	file := filepath.Join(dropIns, name)
	check.NoError(t, os.WriteFile(file, []byte(text), 0o644))
	check.NoError(t, os.Rename(file, file+".toml"))
}

func removeDropIns(t *testing.T, patterns ...string) {
	for _, pattern := range patterns {
		for _, file := range check.Must(filepath.Glob(filepath.Join(dropIns, pattern+".toml")))(t) {
			check.NoError(t, os.Remove(file))
		}
	}
}

// eventually waits for the monitor, which hears of some denials only at its next look.
func eventually(t *testing.T, try func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Duration(rig.Slowdown()) * 5 * time.Second)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
