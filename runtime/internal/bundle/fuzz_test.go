package bundle

import (
	"encoding/json"
	"hardened/internal/testutil/seeded"
	"hardened/policy"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func FuzzBundle(f *testing.F) {
	config := nodeConfig(f)
	for _, seed := range []string{sample(f), sampleWith(f, `"annotations": {`, `"hardened.profile": "compile", `)} {
		must(planBundle(config, seed))(f)
		f.Add(seed)
	}
	seeded.Fuzz(f, func(t *testing.T, content string) {
		if plan, err := planBundle(config, content); err == nil {
			checkProcess(t, plan.Profile, plan.Spec.Process)
			checkCaps(t, plan.Terms)
			checkIsolation(t, plan.Spec)
		}
	})
}

func FuzzAnnotation(f *testing.F) {
	config, before := nodeConfig(f), strings.SplitAfter(sample(f), `"annotations": {`)
	for _, seed := range [][2]string{
		{"hardened.network.allow", "a.example.org:443, *.b.example.org:443"},
		{"hardened.limits.open_files", "4096"},
		{"hardened.limits.swap", "0 MiB"},
		{"hardened.limits.wall_time", "1h30m"},
		{"hardened.profile", " Compile"},
		{"hardened.tool", "test"},
		{"org.systemd.property.MemoryMax", "uint64 1"},
	} {
		f.Add(seed[0], seed[1])
	}
	seeded.Fuzz(f, func(t *testing.T, name, value string) {
		pair := must(json.Marshal(map[string]string{name: value}))(t)
		plan, err := planBundle(config, before[0]+string(pair[1:len(pair)-1])+","+before[1])
		if err != nil {
			return
		}
		checkProcess(t, plan.Profile, plan.Spec.Process)
		checkCaps(t, plan.Terms)
		holds(t, plan.Profile.Name == "default" || plan.Profile.Name == "compile", "the profile", plan.Profile.Name)
		property, isProperty := strings.CutPrefix(name, "org.systemd.property.")
		harmless := strings.Fields("KillSignal TimeoutStopUSec TimeoutStopSec CollectMode DefaultDependencies After")
		holds(t, !isProperty || slices.Contains(harmless, property), "the annotation", name)
		for _, d := range plan.Egress.Allow {
			holds(t, d.Port == 443 && strings.HasSuffix(string(d.Name), ".example.org"), "the destination", d)
		}
	})
}

func FuzzExec(f *testing.F) {
	terms := must(planBundle(nodeConfig(f), sample(f)))(f).Terms
	var parts struct{ Process json.RawMessage }
	_ = json.Unmarshal([]byte(sample(f)), &parts)
	must(planExec(terms, string(parts.Process)))(f)
	f.Add(string(parts.Process))
	f.Add(`{"cwd": "/", "args": ["CAP_KILL"], "oomScoreAdj": -1000, "capabilities": {"permitted": ["CAP_SYS_ADMIN"]}}`)
	seeded.Fuzz(f, func(t *testing.T, content string) {
		if process, err := planExec(terms, content); err == nil {
			checkProcess(t, terms.Profile, process)
		}
	})
}

func FuzzUpdate(f *testing.F) {
	terms := must(planBundle(nodeConfig(f), sample(f)))(f).Terms
	for _, seed := range []string{
		`{"memory": {"limit": 33554432, "swap": -1, "reservation": 0}, ` +
			`"cpu": {"quota": 1000, "period": 1000, "shares": 2}, "pids": {"limit": 20}}`,
		`{"devices": [{"allow": true, "access": "rwm"}], "unified": {"memory.swap.max": "max", "io.max": "pids.max"}}`,
		`{"blockIO": {"weight": 10, "throttleReadBpsDevice": [{"major": 8, "minor": 0, "rate": 1}, ` +
			`{"major": 8, "minor": 1, "rate": 2}]}}`,
	} {
		must(planUpdate(terms, seed))(f)
		f.Add(seed)
	}
	seeded.Fuzz(f, func(t *testing.T, content string) {
		once, err := planUpdate(terms, content)
		if err != nil {
			return
		}
		checkCaps(t, once)
		holds(t, reflect.DeepEqual(once.Resources.Devices, terms.Resources.Devices),
			"the device rules", once.Resources.Devices)
		twice := must(planUpdate(once, content))(t)
		holds(t, string(must(json.Marshal(once))(t)) == string(must(json.Marshal(twice))(t)),
			"the same update again", twice.Resources)
	})
}

func holds(t *testing.T, isRight bool, what string, got any) {
	t.Helper()
	if !isRight {
		t.Errorf("%s: %s", what, must(json.Marshal(got))(t))
	}
}

func checkProcess(t *testing.T, profile *policy.Profile, p *specs.Process) {
	holds(t, p.NoNewPrivileges && path.IsAbs(p.Cwd) && len(p.Args) > 0 &&
		(p.OOMScoreAdj == nil || *p.OOMScoreAdj > -1000),
		"the process", p)
	sets := p.Capabilities
	for _, name := range slices.Concat(sets.Bounding, sets.Effective, sets.Permitted, sets.Inheritable, sets.Ambient) {
		holds(t, slices.Contains(profile.Capabilities(), name), "the capability", name)
	}
	for kind, most := range map[string]int64{"RLIMIT_NOFILE": profile.Ceilings.OpenFiles, "RLIMIT_RTPRIO": 0} {
		found := slices.DeleteFunc(slices.Clone(p.Rlimits), func(r specs.POSIXRlimit) bool { return r.Type != kind })
		holds(t, len(found) == 1 && found[0].Soft <= found[0].Hard && found[0].Hard <= uint64(most), kind, found)
	}
}

func checkCaps(t *testing.T, terms policy.Terms) {
	r, most := terms.Resources, terms.Profile.Ceilings
	within := func(value, least, most int64) bool { return least <= value && value <= most }
	holds(t, within(*r.Memory.Limit, 1, most.Memory) && within(*r.Memory.Swap-*r.Memory.Limit, 0, most.Swap),
		"memory", r.Memory)
	holds(t, within(*r.CPU.Quota, 1, most.MilliCPUs*int64(*r.CPU.Period)/1000), "CPU", r.CPU)
	holds(t, within(*r.Pids.Limit, 1, most.Tasks), "tasks", r.Pids)
	holds(t, most.WallMS == 0 || within(terms.Limits.WallMS, 1, most.WallMS), "wall time", terms.Limits)
	holds(t, r.Devices[0] == specs.LinuxDeviceCgroup{Access: "rwm"}, "the first device rule", r.Devices)
	for _, file := range []string{"memory.max", "cpu.max", "pids.max"} {
		holds(t, r.Unified[file] == "", "the cgroup files", r.Unified)
	}
}

func checkIsolation(t *testing.T, spec *specs.Spec) {
	linux := spec.Linux
	for _, kind := range []specs.LinuxNamespaceType{"mount", "network", "pid", "ipc", "uts"} {
		holds(t, slices.ContainsFunc(linux.Namespaces, func(n specs.LinuxNamespace) bool { return n.Type == kind }),
			"the namespaces", linux.Namespaces)
	}
	holds(t, slices.Contains(linux.MaskedPaths, "/proc/kcore") && slices.Contains(linux.ReadonlyPaths, "/proc/sys"),
		"the masks", linux)
	holds(t, slices.ContainsFunc(linux.Seccomp.Syscalls, func(rule specs.LinuxSyscall) bool {
		return slices.Contains(rule.Names, "mount") && rule.Action != specs.ActAllow && rule.Action != specs.ActLog
	}), "the filter", linux.Seccomp)
	for _, d := range linux.Devices {
		holds(t, d.Type == "p" || d.Type != "b" && slices.Contains([]int64{1, 5, 136}, d.Major), "the device", d)
	}
	for _, mount := range append([]specs.Mount{{Type: "bind", Source: spec.Root.Path}}, spec.Mounts...) {
		switch {
		case policy.IsBind(mount):
			holds(t, path.IsAbs(mount.Source) &&
				!slices.Contains([]string{"/", "/run", "/run/docker.sock"}, path.Clean(mount.Source)),
				"the volume", mount)
		case mount.Type == "sysfs" || strings.HasPrefix(mount.Type, "cgroup"):
			modes := slices.DeleteFunc(append([]string{"rw"}, mount.Options...),
				func(o string) bool { return o != "ro" && o != "rw" })
			holds(t, modes[len(modes)-1] == "ro", "the kernel's filesystem", mount)
		default:
			holds(t, slices.Contains([]string{"proc", "tmpfs", "devpts", "mqueue"}, mount.Type),
				"the filesystem", mount)
		}
	}
}
