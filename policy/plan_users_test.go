package policy

import (
	"errors"
	"hardened/internal/codes"
	"reflect"
	"slices"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func engineMaps(first uint32) func(*Request) {
	return func(r *Request) {
		linux := r.Spec.Linux
		linux.Namespaces = append(linux.Namespaces, specs.LinuxNamespace{Type: specs.UserNamespace})
		linux.UIDMappings = []specs.LinuxIDMapping{{HostID: first, Size: 65536}}
		linux.GIDMappings = linux.UIDMappings
	}
}

func asItIs(*Request) {}

func TestWhoGivesTheUserNamespace(t *testing.T) {
	const private, sudo = "user_namespace = 'Private'\n", "permit.new_privileges = true\n"
	forbidsGains := func(r *Request) { r.Spec.Process.NoNewPrivileges = true }
	for _, c := range []struct {
		keys               string
		change             func(*Request)
		isPrivate, mayGain bool
		refusal            Code
	}{
		{keys: "user_namespace = 'engine'", change: asItIs},
		{keys: private, change: asItIs, isPrivate: true},
		{keys: private + "require.user_namespace = true", change: asItIs, isPrivate: true},
		{keys: private, change: engineMaps(100000)},
		{keys: private, change: engineMaps(0), refusal: codes.UserNamespace},
		{keys: sudo, change: asItIs, refusal: codes.UserNamespace},
		{keys: sudo, change: engineMaps(0), refusal: codes.UserNamespace},
		{keys: sudo, change: engineMaps(100000), mayGain: true},
		{keys: private + sudo, change: asItIs, isPrivate: true, mayGain: true},
		{keys: private + sudo, change: forbidsGains, isPrivate: true},
		{keys: private + sudo + "programs = []", change: asItIs, refusal: codes.NewPrivileges},
		{keys: private + sudo + "tools.t.programs = ['/a']", change: asItIs, refusal: codes.NewPrivileges},
	} {
		plan, err := planUnder(t, IsolationNamespaces, c.keys, c.change)
		if refusal, _ := errors.AsType[*Refusal](err); valueOf(refusal).Code != c.refusal {
			t.Errorf("%q: got %v", c.keys, err)
		}
		if err != nil {
			continue
		}
		if plan.HasPrivateUsers != c.isPrivate || plan.Spec.Process.NoNewPrivileges == c.mayGain {
			t.Errorf("%q: private is %v, and no_new_privs %v",
				c.keys, plan.HasPrivateUsers, plan.Spec.Process.NoNewPrivileges)
		}
		// A caller that ignores the flag must not run it with the host's ids.
		if c.isPrivate && !hasNamespace(plan.Spec.Linux, specs.UserNamespace) {
			t.Errorf("%q: the request has no user namespace", c.keys)
		}
	}
}

func TestSudoCanBindALowPortInTheEnginesNetwork(t *testing.T) {
	asOrdinaryUser := func(r *Request) {
		r.Spec.Process.Capabilities = &specs.LinuxCapabilities{Bounding: []string{"CAP_NET_BIND_SERVICE"}}
		namespaces := r.Spec.Linux.Namespaces
		namespaces[slices.Index(namespaces, ownNetwork)].Path = "/run/netns/pod"
	}
	for permit, want := range map[string]string{"true": "0", "false": ""} {
		keys := "user_namespace = 'private'\npermit.new_privileges = " + permit
		plan, err := planUnder(t, IsolationNamespaces, keys, asOrdinaryUser)
		if err != nil {
			t.Fatal(err)
		}
		if got := plan.Spec.Linux.Sysctl["net.ipv4.ip_unprivileged_port_start"]; got != want {
			t.Errorf("with the permit %s, the first open port is %q", permit, got)
		}
	}
}

func TestGvisorRefusesBothKeys(t *testing.T) {
	checkOnlyGvisorRefuses(t, `user_namespace = "private"`, "user_namespace = 'private'", asItIs)
	checkOnlyGvisorRefuses(t, "permit.new_privileges", "permit.new_privileges = true", engineMaps(100000))
}

func TestOnlyWorkspaceHasEitherKey(t *testing.T) {
	for name, p := range parse(t, "").profiles {
		if want := name == "workspace"; p.Permit.NewPrivileges != want || (p.UserNamespace != "") != want {
			t.Errorf("%s has %q and %v", name, p.UserNamespace, p.Permit.NewPrivileges)
		}
	}
}

func TestAnOlderConfigsOwnWorkspaceGainsNothing(t *testing.T) {
	profiles := parse(t, "profiles.workspace.extends = 'agent'").profiles
	own := *profiles["workspace"]
	own.Name = "agent"
	if !reflect.DeepEqual(&own, profiles["agent"]) {
		t.Errorf("got %+v", own)
	}
	changed := parse(t, "profiles.workspace.network.allow = ['example.com']").profiles["workspace"]
	if !changed.Permit.NewPrivileges || !slices.Contains(changed.Permit.Syscalls, "ptrace") {
		t.Errorf("got %+v", changed)
	}
	parse(t, "profiles.default.programs = ['/bin/**']") // which the built-in one inherits
}

func TestWithoutNoNewPrivsInitNeedsMoreOfARequestsFilter(t *testing.T) {
	const keys = "user_namespace = 'private'\npermit.new_privileges = true"
	killing := func(hasNoNewPrivs bool) func(*Request) {
		return func(r *Request) {
			rules := []specs.LinuxSyscall{{Names: []string{"capset"}, Action: specs.ActKillThread}}
			r.Spec.Linux.Seccomp = &specs.LinuxSeccomp{DefaultAction: specs.ActAllow, Syscalls: rules}
			r.Spec.Process.NoNewPrivileges = hasNoNewPrivs
		}
	}
	_, err := planUnder(t, IsolationNamespaces, keys, killing(false))
	if refusal, _ := errors.AsType[*Refusal](err); valueOf(refusal).Code != codes.Invalid {
		t.Errorf("got %v", err)
	}
	// An exec may still come without it.
	plan, err := planUnder(t, IsolationNamespaces, keys, killing(true))
	if err != nil {
		t.Fatal(err)
	}
	killsWhole := func(rule specs.LinuxSyscall) bool {
		return rule.Action == specs.ActKillProcess && slices.Contains(rule.Names, "capset")
	}
	if rules := plan.Spec.Linux.Seccomp.Syscalls; !slices.ContainsFunc(rules, killsWhole) {
		t.Errorf("got %+v", rules)
	}
}
