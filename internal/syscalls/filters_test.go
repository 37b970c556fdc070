package syscalls

import (
	"errors"
	model "hardened/internal/syscalls/syscallstest"
	_ "hardened/internal/testutil/seeded"
	"maps"
	"slices"
	"strings"
	"testing"

	dockerseccomp "github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

// tableSays restates the table without the region algebra.
func tableSays(name string, args [6]uint64, permitted []string) model.Result {
	either := func(test bool, yes, no model.Result) model.Result {
		if test {
			return yes
		}
		return no
	}
	noFamily := model.Errno | model.Result(unix.EAFNOSUPPORT)
	family, second := args[0], uint32(args[1])
	switch {
	case slices.Contains(fatal, name):
		return model.Kill
	case name == "ioctl":
		return either(second == unix.TIOCSTI || second == unix.TIOCLINUX, model.Watch, model.Allow)
	case name == "seccomp":
		return either(second&unix.SECCOMP_FILTER_FLAG_NEW_LISTENER != 0, model.Watch, model.Allow)
	case name == "socketpair":
		return either(family == unix.AF_UNIX, model.Allow, noFamily)
	case name == "socket" && family == unix.AF_NETLINK:
		noProtocol := model.Errno | model.Result(unix.EPROTONOSUPPORT)
		return either(uint32(args[2]) == unix.NETLINK_ROUTE, model.Allow, noProtocol)
	case name == "socket" && (family == unix.AF_INET || family == unix.AF_INET6):
		isKnown := second&0xf <= unix.SOCK_RAW && slices.Contains([]uint32{0, 1, 6, 17, 58}, uint32(args[2]))
		return either(isKnown, model.Allow, model.Absent)
	case name == "socket":
		return either(family == unix.AF_UNIX, model.Allow, noFamily)
	case slices.Contains(allowed, name), slices.Contains(permitted, name):
		return model.Allow
	case name == "clone":
		return either(args[0]&0x7e020000 != 0, model.Watch, model.Allow)
	case name == "personality":
		return either(slices.Contains([]uint64{0, 8, 0x20000, 0x20008, 0xffffffff}, args[0]), model.Allow,
			either(args[0]&^0x20008 == 0x40000, model.Watch, model.Absent))
	}
	return either(slices.Contains(watched, name), model.Watch, model.Absent)
}

func decide(filters Filters, name string, args [6]uint64) model.Result {
	result := model.Stacked(model.Evaluate(filters.Early, name, args), model.Evaluate(filters.Late, name, args))
	if errno, isAbsent := ReportedError(name, args); isAbsent && result == model.Watch {
		return model.Errno | model.Result(errno) // as the monitor answers
	}
	return result
}

func TestTableIsWellFormed(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range slices.Concat(allowed, watched, fatal, setupOnly, slices.Collect(maps.Keys(narrowed))) {
		if seen[name] || !slices.Contains(Names(), name) {
			t.Errorf("%s is listed twice, or is no system call", name)
		}
		seen[name] = true
	}
	// Docker's default profile allows 309 on amd64.
	if count := len(allowed) + len(narrowed); count > 280 {
		t.Errorf("the table allows %d calls", count)
	}
}

func TestFiltersDecideEveryCallAsTheTableSays(t *testing.T) {
	for _, arch := range []Arch{AMD64, ARM64} {
		rapid.Check(t, func(t *rapid.T) {
			permitted := rapid.SliceOfN(rapid.SampledFrom(model.Interesting), 0, 3).Draw(t, "permitted")
			filters, err := Build(Inputs{Arch: arch, Permitted: permitted})
			if err != nil {
				t.Fatal(err)
			}
			args := model.Args(t)
			for _, name := range arch.All() {
				if got, want := decide(filters, name, args), tableSays(name, args, permitted); got != want {
					t.Fatalf("%s %s%#x gives %#x, want %#x", arch, name, args, got, want)
				}
			}
		})
	}
}

func TestRequestOnlyTightensTheTable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		arch := rapid.SampledFrom([]Arch{AMD64, ARM64}).Draw(t, "arch")
		names := arch.names()
		request := model.Request(t, names[len(names)-1])
		unnamed := rapid.SliceOfN(rapid.SampledFrom(model.Interesting), 0, 2).Draw(t, "unnamed")
		filters, err := Build(Inputs{Arch: arch, Request: request, Unnamed: unnamed})
		if errors.Is(err, errTooComplex) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		for _, rule := range filters.Late.Syscalls {
			if slices.ContainsFunc(rule.Names, func(name string) bool { return slices.Contains(unnamed, name) }) {
				t.Fatalf("libcontainer would drop a late rule among %v", rule.Names)
			}
		}
		for range 20 {
			args := model.Args(t)
			for _, name := range model.Interesting {
				want, asked := tableSays(name, args, nil), model.Evaluate(request, name, args)
				if want == model.Allow || asked.Outranks(model.Errno) && asked.Outranks(want) {
					want = asked
				}
				if want == model.Watch && slices.Contains(unnamed, name) {
					want = model.Absent
				}
				if got := decide(filters, name, args); got != want {
					t.Fatalf("%s%#x gives %#x, want %#x", name, args, got, want)
				}
			}
		}
	})
}

func TestDockersProfileHidesNothingAndCostsLittle(t *testing.T) {
	spec := &specs.Spec{Process: &specs.Process{Capabilities: &specs.LinuxCapabilities{}}}
	docker, err := dockerseccomp.GetDefaultProfile(spec)
	if err != nil {
		t.Fatal(err)
	}
	filters, err := Build(Inputs{Arch: AMD64, Request: docker})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]model.Result{
		"mount": model.Watch, "io_uring_setup": model.Absent, "init_module": model.Kill,
	} {
		if got := decide(filters, name, [6]uint64{}); got != want {
			t.Errorf("%s gives %#x, want %#x", name, got, want)
		}
	}
	count := 0
	for _, rule := range filters.Late.Syscalls {
		count += len(rule.Names)
	}
	if count > 64 {
		t.Errorf("libcontainer has %d rules to compile at every start", count)
	}
}

func TestCallsNewerThanTheRequestAreAbsent(t *testing.T) {
	request := &specs.LinuxSeccomp{
		DefaultAction: specs.ActErrno,
		Syscalls:      []specs.LinuxSyscall{{Names: []string{"openat2"}, Action: specs.ActAllow}},
	}
	filters, err := Build(Inputs{Arch: AMD64, Request: request})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]model.Result{
		"close_range": model.Errno | 1, "openat2": model.Allow, "faccessat2": model.Absent,
	} {
		if got := decide(filters, name, [6]uint64{}); got != want {
			t.Errorf("%s gives %#x, want %#x", name, got, want)
		}
	}
}

func TestRequestIsReadAsRuncReadsIt(t *testing.T) {
	equals := func(index uint, value uint64) specs.LinuxSeccompArg {
		return specs.LinuxSeccompArg{Index: index, Value: value, Op: specs.OpEqualTo}
	}
	signals := []specs.LinuxSeccompArg{equals(1, 9), equals(1, 15)}
	request := &specs.LinuxSeccomp{DefaultAction: specs.ActAllow, Syscalls: []specs.LinuxSyscall{
		{Names: []string{"kill", "no_such_call"}, Action: specs.ActErrno, Args: signals},
		{Names: []string{"read"}, Action: specs.ActKill, Args: []specs.LinuxSeccompArg{equals(0, 0)}},
		{Names: []string{"read"}, Action: specs.ActErrno},
		{Names: []string{"read"}, Action: specs.ActTrap},
	}}
	filters, err := Build(Inputs{Arch: AMD64, Request: request})
	if err != nil {
		t.Fatal(err)
	}
	for signal, want := range map[uint64]model.Result{9: model.Errno | 1, 15: model.Errno | 1, 2: model.Allow} {
		if got := decide(filters, "kill", [6]uint64{1, signal}); got != want {
			t.Errorf("two conditions on one argument: signal %d gives %#x, want %#x", signal, got, want)
		}
	}
	if got := decide(filters, "read", [6]uint64{}); got != model.Errno|1 {
		t.Errorf("the first rule without conditions should stand, got %#x", got)
	}
}

func TestUnusableRequestsAreNamed(t *testing.T) {
	differs := func(index uint) specs.LinuxSeccompArg {
		return specs.LinuxSeccompArg{Index: index, Op: specs.OpNotEqual}
	}
	for want, rule := range map[string]specs.LinuxSyscall{
		"listener":           {Action: specs.ActNotify},
		"unknown action":     {Action: "SCMP_ACT_MAYBE"},
		"unknown comparison": {Action: specs.ActErrno, Args: []specs.LinuxSeccompArg{{Op: "SCMP_CMP_NEAR"}}},
		"no argument 6":      {Action: specs.ActErrno, Args: []specs.LinuxSeccompArg{differs(6)}},
		"too complex": {
			Action: specs.ActErrno, Args: []specs.LinuxSeccompArg{differs(0), differs(1), differs(2), differs(3)},
		},
	} {
		rule.Names = []string{"read"}
		request := &specs.LinuxSeccomp{DefaultAction: specs.ActAllow, Syscalls: []specs.LinuxSyscall{rule}}
		_, err := Build(Inputs{Arch: AMD64, Request: request})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
