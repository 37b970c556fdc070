package policy

import (
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestOnlyABuildStepMayMountAnOverlay(t *testing.T) {
	config := parse(t, "")
	for _, kind := range []CallerKind{"", DockerCaller, PodCaller, BuildCaller} {
		profile, err := config.ProfileFor(Caller{Kind: kind}, "default")
		if err != nil {
			t.Fatal(err)
		}
		request := ordinaryRequest()
		request.Spec.Mounts = append(request.Spec.Mounts, specs.Mount{Type: "overlay", Destination: "/stage"})
		if _, err := profile.Plan(request, testNode); (err == nil) != (kind == BuildCaller) {
			t.Errorf("%q: got %v", kind, err)
		}
	}
}

func TestAnExceptionForBuildsIsForNoOtherCaller(t *testing.T) {
	config := parse(t, "[[exceptions.debug.build]]\nselectable = true")
	callers := []Caller{{}, {Kind: DockerCaller, Image: "build"}, {Kind: SandboxCaller}, {Kind: BuildCaller}}
	for _, caller := range callers {
		if _, err := config.ChooseFor(caller, "debug", nil); (err == nil) != (caller.Kind == BuildCaller) {
			t.Errorf("%+v: got %v", caller, err)
		}
	}
}

func TestNoFixAsksABuildForAFlagOfDockerRun(t *testing.T) {
	profile, err := parse(t, "").ProfileFor(Caller{Kind: BuildCaller}, "default")
	if err != nil {
		t.Fatal(err)
	}
	profile.Origin.Filtered = []string{"keyctl"}
	for _, attempt := range []Attempt{
		{Code: "syscall", Subject: "keyctl"},
		{Code: "syscall", Subject: "sethostname"},
		{Code: "memory", Subject: "memory", Limit: profile.Limits.Memory},
		{Code: "memory", Subject: "memory", Limit: 1 << 20},
		{Code: "tasks", Subject: "tasks", Limit: profile.Limits.Tasks},
	} {
		if hint := profile.FixFor(attempt).String(); hint == "" || strings.Contains(hint, "--") {
			t.Errorf("%+v: got %q", attempt, hint)
		}
	}
}
