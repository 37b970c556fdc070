package policy

import (
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"pgregory.net/rapid"
)

func TestBudgetsAreInheritedLikeLimits(t *testing.T) {
	for text, want := range map[string][2]int64{
		"": {}, "limits.wall_time = '90 Seconds'": {90_000, 90_000}, "ceilings.wall_time = '1h'": {3600_000, 3600_000},
		"limits.wall_time = '1m'\nceilings.wall_time = 'none'": {60_000, 0},
		"extends = 'red'\nlimits.wall_time = '1.5s'":           {1500, 300_000},
		"extends = 'red'\nlimits.wall_time = '1h'":             {3600_000, 3600_000},
		"extends = 'red'\nlimits.wall_time = 'None'":           {},
		"extends = 'agent'\nceilings.wall_time = '10 minutes'": {600_000, 600_000},
	} {
		p := parse(t, "[profiles.mine]\n"+text).profiles["mine"]
		if got := [2]int64{p.Limits.WallMS, p.Ceilings.WallMS}; got != want {
			t.Errorf("%q gives the limit and ceiling %v, want %v", text, got, want)
		}
	}
}

func TestMistakesInATaskAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"limits.cpu_time = 2": `"2" is not a length of time`,
		"limits.execs = 0": `the least is 1, and "none" means ` +
			`that there is none`,
		"limits.output = '50%'":                                       "is not a budget",
		"filesystem.mode = 'readonly'":                                `the nearest is "read_only"`,
		"filesystem.on_write = 'kill'":                                "it would never kill",
		"filesystem.writable = ['/']":                                 "would make everything writable",
		"filesystem.writable = ['/proc/sys']":                         "is the kernel's",
		"programs = ['python3']":                                      "is not an absolute path",
		"programs = ['/usr/**/python3']":                              "** can only be its last part",
		"programs = ['/**']":                                          "would allow anything",
		"filesystem.writable = ['/app/data']\nprograms = ['/app/**']": "/app/data cannot be writable",
		"tools.test.allow = []":                                       "a scope needs programs",
		"tools.'a b'.programs = ['/a']":                               "a scope's name is",
		"tools.t.arguments = [{ repeat = true }]":                     "needs one_of, pattern or under",
		"tools.t.arguments = [{ pattern = 'a)|(b' }]":                 "unexpected )",
		"output.redact = ['[']":                                       "missing closing ]",
		"detection.memory_percent = 101":                              "from 1 to 100",
	} {
		_, err := ParseConfig("config.toml", []byte("[profiles.default]\n"+text), testNode)
		if err == nil || !strings.HasPrefix(err.Error(), "config.toml:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAnEmptyListInAScopeIsNotAnAbsentOne(t *testing.T) {
	config := parse(
		t,
		"profiles.a.tools.t = { programs = ['/a'], writable = [], arguments = [] }\n"+
			"profiles.b = { extends = 'a', programs = [], tools.t.allow = [] }",
	)
	const inherited = `"tools":[{"name":"t","programs":["/a"],"writable":[],"allow":`
	if a, b := asJSON(
		config.profiles["a"],
	), asJSON(
		config.profiles["b"],
	); !strings.Contains(a, inherited+`null,"arguments":[]`) ||
		!strings.Contains(b, `"programs":[],`+inherited+`[]`) {
		t.Errorf("got %s\nand %s", a, b)
	}
}

func TestNoRequestEscapesATask(t *testing.T) {
	config := parse(t, "profiles.compile.filesystem.writable = ['/out']")
	property(t, func(t *rapid.T) error {
		profile,
			request := config.profiles[pick(t, "compile", "judge", "adversarial", "red", "black", "gray", "white")],
			drawRequest(
				t,
			)
		request.InImage = map[string]string{"/out": "/out"}
		request.Spec.Annotations = pick(
			t,
			nil,
			nil,
			map[string]string{
				"hardened.limits." + pick(t, allBudgets...).key: pick(t, "none", "1", "3s", "9h", "1m", "1000g"),
			},
		)
		for _, destination := range some(t, "/tmp", "/out", "/outer", "/var/tmp/x", "/dev/shm") {
			request.Spec.Mounts = append(
				request.Spec.Mounts,
				specs.Mount{Type: "tmpfs", Destination: destination, Options: some(t, "rw", "rrw", "size=9g")},
			)
		}
		before := asJSON([]any{request, profile})
		plan, err := profile.Plan(request, testNode)
		require(t, asJSON([]any{request, profile}) == before, "the inputs were modified", request)
		if err != nil {
			return err
		}
		for _, budget := range allBudgets {
			require(
				t,
				!budget.exceeds(*budget.in(&plan.Limits), *budget.in(&profile.Ceilings)),
				budget.key,
				plan.Limits,
			)
		}
		require(
			t,
			plan.Spec.Root.Readonly && len(plan.Spec.Process.Capabilities.Bounding) == 0,
			"the root or the capabilities",
			plan.Spec,
		)
		for _, mount := range plan.Spec.Mounts {
			destination := destinationOf(mount)
			isScratch := len(plan.Task.Scratch) > 0 && destination == plan.Task.Scratch[0] &&
				strings.Contains(asJSON(mount), "tmpcopyup")
			isKernels := !IsBind(mount) && (mount.Type == "proc" || mount.Type == "devpts")
			require(
				t,
				isReadOnly(mount) || isScratch || isKernels || profile.Filesystem.Lists(destination),
				"a writable mount",
				mount,
			)
		}
		return nil
	})
}

func TestOnlyThePauseContainerHasNoTask(t *testing.T) {
	request := ordinaryRequest()
	request.HoldsPod = true
	plan, err := parse(t, "").profiles["judge"].Plan(request, testNode)
	if err != nil || plan.Limits.Budgets != (Budgets{}) || plan.Task.IsOneProgram || plan.Limits.Memory != 256<<20 ||
		plan.Egress.Loopback {
		t.Errorf("got %s, %v", asJSON(plan), err)
	}
}
