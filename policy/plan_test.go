package policy

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func planOf(t *testing.T, node Node, change func(*specs.Spec)) *Plan {
	t.Helper()
	request := ordinaryRequest()
	change(request.Spec)
	plan, err := parse(t, "").profiles["default"].Plan(request, node)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestWhatEnginesSendUnaskedIsTrimmedAndExplained(t *testing.T) {
	plan := planOf(t, testNode, func(spec *specs.Spec) {
		spec.Process.Rlimits = []specs.POSIXRlimit{{Type: openFilesRlimit, Soft: 1 << 20, Hard: 1 << 20}}
		spec.Linux.Resources = &specs.LinuxResources{
			Memory:  &specs.LinuxMemory{Limit: new(int64(64 << 20)), Swap: new(int64(128 << 20))},
			CPU:     &specs.LinuxCPU{Quota: new(int64(-1)), Period: new(uint64(50_000))},
			Unified: map[string]string{"memory.oom.group": "1", "memory.swap.max": "max"},
		}
	})
	if want := (Limits{Memory: 64 << 20, MilliCPUs: 2000, Tasks: 1024, OpenFiles: 65536}); plan.Limits != want ||
		*plan.Resources.CPU.Quota != 100_000 {
		t.Errorf("got %+v", plan.Limits)
	}
	for _, want := range []string{
		"dropped CAP_NET_RAW", "dropped CAP_MKNOD", "lowered open_files from 1048576 to 65536", "set no_new_privs",
		"masked /proc/kcore", "/proc/sys",
		"limited swap to 0B", "limited cpus to 2", "limited tasks to 1024", "memory.swap.max",
		"denied all other devices", "added the system call filter",
	} {
		if !strings.Contains(asJSON(plan.Changes), want) {
			t.Errorf("no change says %q", want)
		}
	}
}

func TestWhatTheNodeCannotGrantIsClampedWithAWarning(t *testing.T) {
	node := testNode
	node.MaxOpenFiles, node.MinOOMScore, node.NoSwapAccounting = 20_000, 0, true
	plan := planOf(t, node, func(spec *specs.Spec) { spec.Process.OOMScoreAdj = new(-998) })
	if plan.Limits.OpenFiles != 20_000 || *plan.Spec.Process.OOMScoreAdj != 0 || plan.Resources.Memory.Swap != nil ||
		strings.Count(asJSON(plan.Changes), `"shortfall":true`) != 2 {
		t.Errorf("got %s", asJSON(plan.Changes))
	}
	node.Size.Swap = 1 << 30
	if _, err := plan.Profile.Plan(
		ordinaryRequest(),
		node,
	); err == nil ||
		!strings.Contains(err.Error(), "swapaccount=1") {
		t.Errorf("swap that cannot be capped: got %v", err)
	}
}

func TestUpdateKeepsWhatItDoesNotName(t *testing.T) {
	disk := func(minor int64, rate uint64) specs.LinuxThrottleDevice {
		return specs.LinuxThrottleDevice{
			LinuxBlockIODevice: specs.LinuxBlockIODevice{Major: 8, Minor: minor},
			Rate:               rate,
		}
	}
	plan := planOf(t, testNode, func(spec *specs.Spec) {
		spec.Linux.Resources = &specs.LinuxResources{
			Memory: &specs.LinuxMemory{Limit: new(int64(64 << 20))},
			CPU: &specs.LinuxCPU{
				Shares: new(uint64(7)),
				Cpus:   "0",
				Quota:  new(int64(25_000)),
				Period: new(uint64(50_000)),
			},
			BlockIO: &specs.LinuxBlockIO{ThrottleReadBpsDevice: []specs.LinuxThrottleDevice{disk(0, 1), disk(1, 1)}},
		}
	})
	terms, _, err := plan.Update(&specs.LinuxResources{
		Memory: &specs.LinuxMemory{
			Limit: new(int64(0)),
		},
		CPU: &specs.LinuxCPU{Shares: new(uint64(0)), Quota: new(int64(0))},
		Pids: &specs.LinuxPids{
			Limit: new(int64(50)),
		},
		BlockIO: &specs.LinuxBlockIO{ThrottleReadBpsDevice: []specs.LinuxThrottleDevice{disk(1, 2)}},
	}, testNode)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`"limit":67108864`, `"shares":7,"quota":25000,"period":50000,"cpus":"0"`, `"limit":50`,
		`"minor":0,"rate":1`, `"minor":1,"rate":2}]`,
	} {
		if got := asJSON(terms.Resources); !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
	if _, _, err := plan.Update(
		&specs.LinuxResources{Pids: &specs.LinuxPids{Limit: new(int64(-1))}},
		testNode,
	); err == nil ||
		!strings.Contains(err.Error(), "unlimited tasks") {
		t.Errorf("got %v", err)
	}
}

func TestHintsRepeatTheListThatTheyWouldReplace(t *testing.T) {
	profile := parse(t, "[profiles.p]\nextends = 'debug'\nnetwork.allow = ['10.0.0.0/8:22']").profiles["p"]
	for got, want := range map[string]string{
		profile.SyscallHint("bpf"): `"process_vm_writev", "bpf"] under ` +
			`[profiles.p.permit]`,
		profile.SyscallHint("iopl"): "no profile can permit it",
		profile.ConnectionHint(netip.MustParseAddrPort("[2001:db8::1]:5")): `allow = ["10.0.0.0/8:22", ` +
			`"[2001:db8::1]:5"] under [profiles.p.network]`,
		profile.ConnectionHint(netip.MustParseAddrPort("169.254.169.254:80")): "no profile can permit it: it is a " +
			"cloud metadata address",
		profile.MemoryHint(512 << 20): `memory = "1GiB" under ` +
			`[profiles.p.limits]`,
		profile.MemoryHint(8 << 30): `memory = "16GiB" under ` +
			`[profiles.p.ceilings]`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
}

func TestOnlyATighterCapAboveStandsInForTheCPULimit(t *testing.T) {
	for enclosing, want := range map[int64]string{0: "200000", 500: "null", 2000: "null", 2001: "200000"} {
		request := ordinaryRequest()
		request.EnclosingMilliCPUs = enclosing
		plan, err := parse(t, "").profiles["default"].Plan(request, testNode)
		if err != nil {
			t.Fatal(err)
		}
		updated, _, err := plan.Update(nil, testNode)
		if err != nil || asJSON(plan.Resources.CPU.Quota) != want || asJSON(updated.Resources.CPU.Quota) != want {
			t.Errorf(
				"under a cap of %d: %s, then %s, %v",
				enclosing,
				asJSON(plan.Resources.CPU),
				asJSON(updated.Resources),
				err,
			)
		}
	}
}

func TestAHighCeilingDoesNotGrantTheEnginesMillionDescriptors(t *testing.T) {
	request := ordinaryRequest()
	request.Spec.Process.Rlimits = []specs.POSIXRlimit{{Type: openFilesRlimit, Soft: 1 << 20, Hard: 1 << 20}}
	plan, err := parse(t, "profiles.p.ceilings.open_files = 1048576").profiles["p"].Plan(request, testNode)
	if err != nil || plan.Limits.OpenFiles != 65536 {
		t.Errorf("got %v, %v", asJSON(plan), err)
	}
}

func TestAMisspeltAnnotationIsRefused(t *testing.T) {
	for name, nearest := range map[string]string{
		"hardened.profle": "hardened.profile", "Hardened.Profile": "hardened.profile",
		"hardened.limit.memory": "hardened.limits.memory",
	} {
		request := ordinaryRequest()
		request.Spec.Annotations[name] = "1"
		if _, err := parse(t, "").profiles["default"].Plan(
			request,
			testNode,
		); err == nil ||
			!strings.Contains(err.Error(), `nearest is "`+nearest) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
