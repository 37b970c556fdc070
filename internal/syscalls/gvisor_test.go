package syscalls

import (
	"errors"
	"hardened/internal/isolation"
	model "hardened/internal/syscalls/syscallstest"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

func TestTheGuestsFilterIsTheHostsWithoutAListener(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		arch := rapid.SampledFrom([]Arch{AMD64, ARM64}).Draw(t, "arch")
		names := arch.names()
		request := model.Request(t, names[len(names)-1])
		permitted := rapid.SliceOfN(rapid.SampledFrom(model.Interesting), 0, 3).Draw(t, "permitted")
		host, hostErr := Build(Inputs{Arch: arch, Request: request, Permitted: permitted})
		guest, err := BuildGuest(arch, permitted, request)
		if err = errors.Join(hostErr, err); errors.Is(err, errTooComplex) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		args := model.Args(t)
		for _, name := range arch.All() {
			want := decide(host, name, args)
			switch {
			case IsReportedByGvisor(name, permitted) && want == tableSays(name, args, permitted),
				want == unix.SECCOMP_RET_LOG:
				want = model.Allow
			case want == model.Watch:
				want = model.Errno | model.Result(unix.EPERM)
			}
			if got := model.Evaluate(guest, name, args); got != want {
				t.Fatalf("%s %s%#x gives %#x, want %#x", arch, name, args, got, want)
			}
		}
	})
}

func TestEveryFatalCallIsReportedAndNoneIsNeeded(t *testing.T) {
	for _, name := range fatal {
		if !IsReportedByGvisor(name, fatal) {
			t.Errorf("%s is not reported", name)
		}
	}
	for _, name := range isolation.Of(isolation.Gvisor).HostCalls {
		if floorRules(name, nil).otherwise != watch {
			t.Errorf("%s is not a watched call", name)
		}
	}
}
