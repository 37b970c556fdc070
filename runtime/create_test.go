package runtime

import (
	"errors"
	"hardened/internal/codes"
	"hardened/policy"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// planned returns a create that has a plan, under an isolation.
func planned(t *testing.T, isolation policy.Isolation) *creation {
	plan := &policy.Plan{Spec: &specs.Spec{Process: &specs.Process{}}}
	plan.Profile = &policy.Profile{Name: "test", Isolation: isolation}
	return &creation{runtime: &Runtime{Root: t.TempDir()}, plan: plan}
}

func wantIsolationRefusal(t *testing.T, err error, why string) {
	t.Helper()
	refusal, ok := errors.AsType[*policy.Refusal](err)
	if !ok || refusal.Code != codes.Isolation || !strings.Contains(refusal.Why, why) {
		t.Fatalf("got %v, want a refusal because %q", err, why)
	}
	if !strings.Contains(refusal.Hint, `isolation = "namespaces"`) {
		t.Errorf("the hint is %q", refusal.Hint)
	}
}

func TestTheLauncherGetsNoRelayAndNoServiceManager(t *testing.T) {
	t.Setenv("NOTIFY_SOCKET", "/nowhere")
	for _, isLauncher := range []bool{false, true} {
		c := planned(t, policy.IsolationNamespaces)
		c.plan.Limits.Output = 1 << 20
		if isLauncher {
			c.options.launcherProfile = c.plan.Profile
		}
		if err := c.chooseSpawnOptions(); err != nil {
			t.Fatal(err)
		}
		hasSocket := len(c.plan.Spec.Mounts) > 0
		if c.spawnOptions.relaysOutput == isLauncher || hasSocket == isLauncher {
			t.Errorf("launcher %t: relay %t, socket %t", isLauncher, c.spawnOptions.relaysOutput, hasSocket)
		}
	}
}

func TestAGuestKernelTakesNoLauncher(t *testing.T) {
	c := planned(t, policy.IsolationGvisor)
	c.options.launcherProfile = c.plan.Profile
	wantIsolationRefusal(t, c.chooseSpawnOptions(), "a sandbox starts its commands on the host's kernel")
}

func TestAGuestKernelTakesNoServiceManager(t *testing.T) {
	t.Setenv("NOTIFY_SOCKET", "")
	if err := planned(t, policy.IsolationGvisor).chooseSpawnOptions(); err != nil {
		t.Fatal(err)
	}
	t.Setenv("NOTIFY_SOCKET", "/nowhere")
	wantIsolationRefusal(t, planned(t, policy.IsolationGvisor).chooseSpawnOptions(), "NOTIFY_SOCKET is set")
}

// Policy refuses it first. This is the runtime's own check, for a plan that was made some other way.
func TestNothingIsSpawnedUnderAnUnknownIsolation(t *testing.T) {
	c := planned(t, "kata")
	c.container = &Container{saved: &saved{Terms: c.plan.Terms}}
	if err := c.spawnInit(); err == nil || !strings.Contains(err.Error(), `no driver for the isolation "kata"`) {
		t.Errorf("got %v", err)
	}
}
