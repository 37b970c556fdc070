package syscalls

import (
	"encoding/json"
	"errors"
	"fmt"
	model "hardened/internal/syscalls/syscallstest"
	"hardened/internal/testutil/growth"
	"hardened/internal/testutil/seeded"
	"slices"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Whatever a request's filter says, no call gets further than under the table alone.
func FuzzRequest(f *testing.F) {
	f.Add(`{"defaultAction": "SCMP_ACT_ERRNO", "defaultErrnoRet": 1, "syscalls": [
		{"names": ["read", "mount", "init_module", "clone3", "ioctl"], "action": "SCMP_ACT_ALLOW"},
		{"names": ["socket"], "action": "SCMP_ACT_LOG", "args": [{"index": 0, "value": 40, "op": "SCMP_CMP_NE"}]},
		{"names": ["clone"], "action": "SCMP_ACT_ALLOW", "args": [
			{"index": 0, "value": 2114060288, "valueTwo": 0, "op": "SCMP_CMP_MASKED_EQ"}]}]}`, uint64(17))
	f.Add(`{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [
		{"names": ["ptrace", "kill"], "action": "SCMP_ACT_TRACE", "errnoRet": 5},
		{"names": ["personality"], "action": "SCMP_ACT_TRAP", "args": [
			{"index": 0, "value": 8, "op": "SCMP_CMP_LT"},
			{"index": 0, "value": 9, "op": "SCMP_CMP_EQ"}]}]}`, uint64(8))
	seeded.Fuzz(f, func(t *testing.T, content string, argument uint64) {
		var request specs.LinuxSeccomp
		if json.Unmarshal([]byte(content), &request) != nil {
			return
		}
		filters, err := Build(Inputs{Arch: AMD64, Request: &request})
		if err != nil {
			return
		}
		if len(filters.Late.Syscalls) > maxLateRules {
			t.Errorf("the late filter has %d rules", len(filters.Late.Syscalls))
		}
		for _, name := range model.Interesting {
			for _, value := range []uint64{argument, model.Telling[argument%uint64(len(model.Telling))]} {
				args := [6]uint64{value, value}
				got, floor := decide(filters, name, args), tableSays(name, args, nil)
				if floor.Outranks(got) || floor == model.Watch && got != floor && !got.Outranks(model.Errno) {
					t.Errorf("%s%#x gives %#x, and under the table alone %#x", name, args, got, floor)
				}
			}
		}
	})
}

// denying has one entry for each value of the calls' last argument.
func denying(names []string, values int) *specs.LinuxSeccomp {
	filter := &specs.LinuxSeccomp{DefaultAction: specs.ActAllow}
	for value := range uint64(values) {
		filter.Syscalls = append(filter.Syscalls, specs.LinuxSyscall{
			Names: names, Action: specs.ActErrno,
			Args: []specs.LinuxSeccompArg{{Index: 5, Op: specs.OpEqualTo, Value: value}},
		})
	}
	return filter
}

func madeUpNames(count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint("call", i))
	}
	return names
}

func TestConditionsCountOnceForEachCallThatTheyName(t *testing.T) {
	for _, test := range []struct {
		request   *specs.LinuxSeccomp
		isTooMuch bool
	}{
		{denying([]string{"read"}, maxConditions), false},
		{denying([]string{"read"}, maxConditions+1), true},
		{denying([]string{"read", "write"}, maxConditions/2+1), true},
		{denying(slices.Repeat([]string{"read"}, maxConditions+1), 1), true},
		{denying(madeUpNames(maxConditions+1), 1), true},
	} {
		_, err := Build(Inputs{Arch: AMD64, Request: test.request})
		if errors.Is(err, errTooManyConditions) != test.isTooMuch || (err != nil) != test.isTooMuch {
			t.Errorf("%d entries with %d names: %v",
				len(test.request.Syscalls), len(test.request.Syscalls[0].Names), err)
		}
	}
}

func TestConditionsThatLeaveNoRuleAreBoundedToo(t *testing.T) {
	request := &specs.LinuxSeccomp{DefaultAction: specs.ActAllow}
	for _, op := range []specs.LinuxSeccompOperator{specs.OpLessThan, specs.OpGreaterEqual} {
		request.Syscalls = append(request.Syscalls, specs.LinuxSyscall{
			Names: []string{"socket"}, Action: specs.ActKillProcess,
			Args: []specs.LinuxSeccompArg{{Index: 5, Op: op, Value: 1<<64 - 1}},
		})
	}
	if _, err := Build(Inputs{Arch: AMD64, Request: request}); !errors.Is(err, errTooComplex) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkGrowth(b *testing.B) {
	building := func(request func(size int) *specs.LinuxSeccomp) func(int) func() error {
		return func(size int) func() error {
			in := Inputs{Arch: AMD64, Request: request(size)}
			return func() error {
				_, err := Build(in)
				return err
			}
		}
	}
	growth.Measure(b,
		growth.Input{Name: "names", Usual: 400, Most: 4096, Prepare: building(func(size int) *specs.LinuxSeccomp {
			rules := []specs.LinuxSyscall{{Names: madeUpNames(size), Action: specs.ActErrno}}
			return &specs.LinuxSeccomp{DefaultAction: specs.ActAllow, Syscalls: rules}
		})},
		growth.Input{
			Name: "conditions", Usual: 10, Most: maxConditions,
			Prepare: building(func(size int) *specs.LinuxSeccomp { return denying([]string{"read"}, size) }),
		},
	)
}
