package policy

import (
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestOnlyAContainerOnADockerNetworkHasPeers(t *testing.T) {
	config := parse(t, `profiles.default = { network.allow = ["@network"], permit.host_namespaces = ["network"] }`)
	for _, kind := range []CallerKind{DockerCaller, ComposeCaller, PodCaller, SandboxCaller, ""} {
		for _, shared := range [][]specs.LinuxNamespaceType{nil, {specs.NetworkNamespace}} {
			p, _ := config.ProfileFor(Caller{Kind: kind}, "default")
			request := ordinaryRequest()
			request.HostNamespaces = shared
			plan, err := p.Plan(request, testNode)
			if err != nil {
				t.Fatal(err)
			}
			want := shared == nil && (kind == DockerCaller || kind == ComposeCaller)
			isSaid := slices.ContainsFunc(plan.Changes, func(c Change) bool { return strings.Contains(c.What, "@") })
			if plan.Egress.Peers != want || isSaid == want {
				t.Errorf("%q sharing %v: got %v, with %v", kind, shared, plan.Egress.Peers, plan.Changes)
			}
		}
	}
}

func TestASandboxThatAsksForLessIsNotLeftRecording(t *testing.T) {
	p := parse(t, `profiles.default.network.unlisted = "record"`).profiles["default"]
	for mode, want := range map[NetworkMode]Action{"": Record, NetworkLocalhostOnly: Deny, NetworkBlocked: Deny} {
		tighter, _ := p.WithModes(mode, "")
		plan, err := tighter.Plan(ordinaryRequest(), testNode)
		if err != nil || plan.Egress.Decide(named("a.example", 443)) != want {
			t.Errorf("%q: got %+v, %v", mode, plan, err)
		}
	}
}

func TestADockerContainerOnAnotherProgramsNetworkHasNoPeers(t *testing.T) {
	config := parse(t, `profiles.default.network.allow = ["@network"]`)
	p, _ := config.ProfileFor(Caller{Kind: DockerCaller, HasNoNetwork: true}, "default")
	if plan, err := p.Plan(ordinaryRequest(), testNode); err != nil || plan.Egress.Peers {
		t.Errorf("got %+v, %v", plan, err)
	}
}
