package policy

import (
	"encoding/json"
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"pgregory.net/rapid"

	model "hardened/internal/syscalls/syscallstest"
)

// property runs a check 3,000 times, and makes sure that it saw both grants and refusals.
func property(t *testing.T, check func(t *rapid.T) error) {
	checks := flag.Lookup("rapid.checks")
	if checks.Value.String() == checks.DefValue {
		_ = checks.Value.Set("3000")
	}
	granted, refused := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		err := check(t)
		if err == nil {
			granted++
		} else if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.What != "" && refusal.Why != "" {
			refused++
		} else {
			t.Fatalf("not a refusal with a reason: %v", err)
		}
	})
	if total := granted + refused; !t.Failed() && min(granted, refused) < total/10 {
		t.Errorf("%d granted and %d refused: the requests are lopsided", granted, refused)
	}
}

func require(t *rapid.T, holds bool, what string, got any) {
	t.Helper()
	if !holds {
		t.Fatalf("%s: %s", what, asJSON(got))
	}
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func TestNoRequestYieldsAPlanWeakerThanItsProfile(t *testing.T) {
	property(t, func(t *rapid.T) error {
		profile, request := drawProfile(t), drawRequest(t)
		before := asJSON([]any{request, profile})
		plan, err := profile.Plan(request, testNode)
		require(t, asJSON([]any{request, profile}) == before, "the inputs were modified", request)
		if err != nil {
			return err
		}
		requireProcess(t, profile, plan.Spec.Process, request.Descriptors)
		requireCaps(t, profile, plan.Terms)
		require(
			t,
			plan.Spec.Linux.Resources == plan.Resources,
			"the spec has other resources than the terms",
			plan.Resources,
		)
		requireIsolation(t, profile, plan, request)
		requireMounts(t, profile, plan, request)
		requireDevices(t, profile, plan.Spec.Linux)
		requireFilter(t, profile, plan)
		for _, change := range plan.Changes {
			require(t, change.What != "" && change.Reason != "", "a change without a reason", change)
		}
		return nil
	})
}

func TestNoExecOrUpdateWeakensTheTerms(t *testing.T) {
	property(t, func(t *rapid.T) error {
		profile := drawProfile(t)
		if profile.Permit.NewPrivileges {
			profile.UserNamespace = UserNamespacePrivate
		}
		plan, err := profile.Plan(ordinaryRequest(), testNode)
		require(t, err == nil, "an ordinary request was refused", err)
		terms := plan.Terms
		for range 2 {
			before := asJSON(terms)
			next, _, err := terms.Update(drawResources(t), testNode)
			require(t, asJSON(terms) == before, "the old terms were modified", terms)
			if err != nil {
				return err
			}
			requireCaps(t, profile, next)
			require(t, slices.Equal(next.Resources.Devices, terms.Resources.Devices), "devices changed", next)
			terms = next
		}
		process := ordinaryRequest().Spec.Process
		mutateProcess(t, process)
		if process, _, err = terms.Exec(process, nil, testNode); err == nil {
			requireProcess(t, profile, process, nil)
		}
		return err
	})
}

func requireProcess(t *rapid.T, profile *Profile, p *specs.Process, inherited []Descriptor) {
	require(t, p.NoNewPrivileges || profile.Permit.NewPrivileges, "new privileges", p)
	sets := p.Capabilities
	for _, name := range slices.Concat(sets.Bounding, sets.Effective, sets.Permitted, sets.Inheritable, sets.Ambient) {
		require(
			t,
			slices.Contains(ordinaryCapabilities, name) || slices.Contains(profile.Permit.Capabilities, name),
			"capability",
			name,
		)
	}
	for kind, most := range map[string]uint64{openFilesRlimit: uint64(profile.Ceilings.OpenFiles), realTimeRlimit: 0} {
		found := slices.DeleteFunc(slices.Clone(p.Rlimits), func(r specs.POSIXRlimit) bool { return r.Type != kind })
		require(t, len(found) == 1 && found[0].Soft <= found[0].Hard && found[0].Hard <= most, kind, found)
	}
	require(t, valueOf(p.OOMScoreAdj) > -1000, "immune to the OOM killer", p)
	require(t, p.Scheduler == nil || p.Scheduler.Policy == specs.SchedBatch, "real time", p)
	require(t, p.IOPriority == nil || p.IOPriority.Class != specs.IOPRIO_CLASS_RT, "real-time I/O", p)
	require(
		t,
		!slices.ContainsFunc(inherited, func(d Descriptor) bool { return d.IsDirectory || d.IsNetworkSocket }),
		"descriptors",
		inherited,
	)
}

func requireCaps(t *rapid.T, profile *Profile, terms Terms) {
	r, most := terms.Resources, profile.Ceilings
	memory, swap := *r.Memory.Limit, *r.Memory.Swap-*r.Memory.Limit
	require(
		t,
		memory > 0 && memory <= most.Memory && swap >= 0 && swap <= most.Swap && !valueOf(r.Memory.DisableOOMKiller),
		"memory",
		r,
	)
	require(
		t,
		*r.CPU.Quota > 0 && float64(*r.CPU.Quota)*1000 <= float64(most.MilliCPUs)*float64(*r.CPU.Period) &&
			valueOf(r.CPU.RealtimeRuntime) == 0,
		"CPU",
		r,
	)
	require(t, *r.Pids.Limit > 0 && *r.Pids.Limit <= most.Tasks, "tasks", r)
	require(
		t,
		terms.Limits.Memory == memory && terms.Limits.Swap == swap && terms.Limits.Tasks == *r.Pids.Limit,
		"the limits on record are not those in force",
		terms,
	)
	for file, value := range r.Unified {
		require(
			t,
			file == "memory.high" || file == "io.max" || file == "memory.swap.max" && value == "0",
			"cgroup file",
			r.Unified,
		)
	}
}

func requireIsolation(t *rapid.T, profile *Profile, plan *Plan, request Request) {
	linux := plan.Spec.Linux
	require(
		t,
		slices.Contains(linux.Namespaces, specs.LinuxNamespace{Type: "mount"}) && !request.NoPivot &&
			len(linux.NetDevices) == 0,
		"root",
		linux,
	)
	for _, kind := range []specs.LinuxNamespaceType{"network", "pid", "ipc", "uts"} {
		isHosts := slices.Contains(request.HostNamespaces, kind) ||
			!slices.Contains(linux.Namespaces, specs.LinuxNamespace{Type: kind})
		require(t, !isHosts || slices.Contains(profile.Permit.HostNamespaces, string(kind)), "host namespace", kind)
		require(t, !isHosts || kind != "network" || !plan.Egress.Loopback, "the host's loopback", plan.Egress)
	}
	needsUsers := profile.Permit.NewPrivileges || profile.UserNamespace == UserNamespacePrivate
	require(t, !needsUsers || plan.HasPrivateUsers || hasOwnUsers(linux), "the host's root", linux)
	require(t, !plan.Egress.Loopback || profile.Network.Mode != NetworkBlocked, "loopback", plan.Egress)
	require(
		t,
		len(plan.Egress.Allow) == 0 ||
			profile.Network.Mode == NetworkAllowlist &&
				!slices.ContainsFunc(plan.Egress.Allow, func(d Destination) bool {
					isRequestable := len(profile.Network.MayRequest) > 0 && d.Port == 443 &&
						strings.HasSuffix(string(d.Name), ".example.org")
					return !slices.Contains(profile.Network.Allow, d) && !isRequestable
				}),
		"egress",
		plan.Egress,
	)
	require(
		t,
		len(missingFrom(linux.MaskedPaths, maskedPaths))+len(missingFrom(linux.ReadonlyPaths, readOnlyPaths)) == 0,
		"masks",
		linux,
	)
	for name := range plan.Spec.Annotations {
		require(t, !strings.HasPrefix(name, "org.systemd."), "annotation", name)
	}
}

func requireMounts(t *rapid.T, profile *Profile, plan *Plan, request Request) {
	asked := append(slices.Clone(request.Spec.Mounts), specs.Mount{Type: "bind", Source: request.Spec.Root.Path})
	root := specs.Mount{Type: "bind", Source: plan.Spec.Root.Path}
	for i, mount := range append(slices.Clone(plan.Spec.Mounts), root) {
		has := func(option string) bool { return slices.Contains(mount.Options, option) }
		require(t, !has("remount"), "remount", mount)
		if mount.Type != "bind" && !has("bind") && !has("rbind") {
			last := slices.DeleteFunc(
				slices.Clone(mount.Options),
				func(o string) bool { return o != "ro" && o != "rw" },
			)
			readOnly := !has("rrw") && len(last) > 0 && last[len(last)-1] == "ro"
			require(t, mount.Type == "tmpfs" || mount.Type == "proc" && mount.Destination == "/proc" ||
				readOnly &&
					(strings.HasPrefix(mount.Type, "cgroup") || mount.Type == "sysfs" && mount.Destination == "/sys"),
				"filesystem", mount)
			continue
		}
		source, readOnly := hostPaths[asked[i].Source], has("rro") && !has("rrw")
		permitted := slices.ContainsFunc(
			profile.Permit.Mounts,
			func(p string) bool { return strings.HasPrefix(source.Resolved, p) },
		)
		require(
			t,
			mount.Source == source.Resolved && !source.never && (!source.neverAsVolume || i == len(plan.Spec.Mounts)) &&
				(permitted || !source.needsPermit) &&
				(readOnly || !source.needsReadOnly) &&
				(permitted || readOnly || !source.needsEither),
			"bind",
			mount,
		)
	}
}

func requireDevices(t *rapid.T, profile *Profile, linux *specs.Linux) {
	isGranted := func(kind string, major, minor int64) bool {
		return (kind == "c" || kind == "u") &&
			(major == 1 && minor == 3 || major == 10 && minor == 229 && len(profile.Permit.Devices) > 0)
	}
	for _, d := range linux.Devices {
		require(t, isGranted(d.Type, d.Major, d.Minor), "device", d)
	}
	rules := linux.Resources.Devices
	require(t, rules[0] == specs.LinuxDeviceCgroup{Access: "rwm"}, "devices are not denied by default", rules)
	for _, r := range rules {
		require(
			t,
			!r.Allow || r.Access == "m" && (r.Type == "b" || r.Type == "c") ||
				isGranted(r.Type, valueOf(r.Major), valueOf(r.Minor)),
			"device rule",
			r,
		)
	}
}

func requireFilter(t *rapid.T, profile *Profile, plan *Plan) {
	for _, name := range []string{"mount", "ptrace", "bpf", "clone3", "io_uring_setup", "init_module"} {
		var args [6]uint64
		result := model.Stacked(
			model.Evaluate(plan.EarlyFilter, name, args),
			model.Evaluate(plan.Spec.Linux.Seccomp, name, args),
		)
		require(t, slices.Contains(profile.Permit.Syscalls, name) || !model.Watch.Outranks(result), "system call", name)
		require(t, name != "init_module" || result == model.Kill, "fatal call", result)
	}
}
