package story

import (
	"hardened/hooks/record"
	"hardened/policy"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"
)

func newStory() *Story {
	s := &Story{Profile: &policy.Profile{Name: "p", Network: policy.Network{Mode: policy.NetworkAllowlist}}, Limits: policy.Limits{Memory: 64 << 20}}
	s.Start(time.Second, 10*time.Millisecond)
	return s
}

func TestEndings(t *testing.T) {
	const end, killed = time.Minute, syscall.WaitStatus(syscall.SIGKILL)
	for _, c := range []struct {
		seen    Observation
		verdict record.Verdict
		code    int
		reason  string
	}{
		{Observation{Status: 3 << 8}, record.Exited, 3, "exited with code 3"},
		{Observation{Status: syscall.WaitStatus(syscall.SIGSEGV) | 0x80}, record.Signaled, 139, "SIGSEGV, an invalid memory access"},
		{Observation{Status: killed, OOMKilledAt: end}, record.MemoryExceeded, 137, "its limit is 64MiB"},
		{Observation{Status: killed, OOMKilledAt: end, MemoryPeak: 8 << 20}, record.MemoryExceeded, 137, "its pod or its node ran out of memory"},
		{Observation{Status: 1 << 8, OOMKilledAt: end - time.Second}, record.MemoryExceeded, 1, "ran out of memory"},
		{Observation{Status: 0, OOMKilledAt: end}, record.Exited, 0, "killed for lack of memory"},
		{Observation{Status: killed, OOMKilledAt: end - oomBlame}, record.Signaled, 137, "earlier, one of its processes"},
		// Exiting before the kill lands does not clear a container.
		{Observation{Status: 0, FatalCall: "iopl", OOMKilledAt: end}, record.PolicyViolation, 0, "called iopl"},
	} {
		s := newStory()
		c.seen.ExitedAt, c.seen.CPU = end, time.Second
		s.Observe(c.seen)
		got := s.Ending(2 * end)
		if got.Verdict != c.verdict || *got.ExitCode != c.code || !strings.Contains(got.Reason, c.reason) || got.Usage.WallMS != 59_000 || got.Usage.CPUMS != 990 {
			t.Errorf("%+v gives %+v", c.seen, got)
		}
	}
	if got := newStory().Ending(end); got.ExitCode != nil {
		t.Errorf("an exit that was not seen has the code %d", *got.ExitCode)
	}
}

func TestOnlyTheFirstOfEachDenialIsNews(t *testing.T) {
	s := newStory()
	peer := DeniedPeer{netip.MustParseAddrPort("192.0.2.1:80"), syscall.IPPROTO_TCP, 2}
	news := len(s.WatchedCall("mount")) + len(s.WatchedCall("mount")) + len(s.Observe(Observation{Denials: []DeniedPeer{peer}}))
	news += len(s.Observe(Observation{Denials: []DeniedPeer{peer, peer}}))
	if denials := s.Report(0).Denials; news != 2 || len(denials) != 2 || denials[0].Count != 2 || denials[1].Count != 4 || s.KillReason() != "" {
		t.Errorf("%d entries, and %+v", news, denials)
	}
	if first, again := s.Observe(Observation{FatalCall: "iopl"}), s.Observe(Observation{FatalCall: "iopl"}); len(first) != 2 || len(again) != 0 || s.KillReason() == "" {
		t.Errorf("a fatal call gave %+v, then %+v", first, again)
	}
}

func TestRefusedExecsAreBounded(t *testing.T) {
	s := newStory()
	for i := range 100 {
		s.RefusedExec(policy.Refusal{What: strings.Repeat("x", i%50)})
	}
	if denials := s.Report(0).Denials; len(denials) != maxExecDenials || denials[0].Count != 2 {
		t.Errorf("got %+v", denials)
	}
}
