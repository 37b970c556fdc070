package assess

import (
	"hardened/hooks/record"
	"hardened/policy"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"
)

func stateUnder(t *testing.T, profile string) *State {
	t.Helper()
	config, err := policy.ParseConfig(
		"",
		[]byte("[profiles.default]\nlimits.memory = '64MiB'\n"+profile),
		policy.Node{Size: policy.Limits{Memory: 1 << 30, MilliCPUs: 2000, Tasks: 4096}},
	)
	if err != nil {
		t.Fatal(err)
	}
	p, _ := config.Profile("default")
	s := New(record.Container{}, p, p.Limits, nil)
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
		{
			Observation{Status: syscall.WaitStatus(syscall.SIGSEGV) | 0x80},
			record.Signaled, 139, "SIGSEGV, an invalid memory access",
		},
		{Observation{Status: killed, OOMKilledAt: end}, record.MemoryExceeded, 137, "its limit is 64MiB"},
		{
			Observation{Status: killed, OOMKilledAt: end, MemoryPeak: 8 << 20},
			record.MemoryExceeded, 137, "its pod or its node ran out of memory",
		},
		{Observation{Status: 1 << 8, OOMKilledAt: end - time.Second}, record.MemoryExceeded, 1, "ran out of memory"},
		{Observation{Status: 0, OOMKilledAt: end}, record.Exited, 0, "killed for lack of memory"},
		{
			Observation{Status: killed, OOMKilledAt: end - oomBlame},
			record.Signaled, 137, "earlier, one of its processes",
		},
		// Exiting before the kill lands does not clear a container.
		{Observation{Status: 0, FatalCall: "iopl", OOMKilledAt: end}, record.PolicyViolation, 0, "called iopl"},
	} {
		s := stateUnder(t, "")
		c.seen.ExitedAt, c.seen.CPU = end, time.Second
		s.Observe(end, c.seen)
		s.Review(end)
		got := s.Ending(2 * end)
		if got.Verdict != c.verdict || *got.ExitCode != c.code || !strings.Contains(got.Reason, c.reason) ||
			got.Usage.WallMS != 59_000 ||
			got.Usage.CPUMS != 990 {
			t.Errorf("%+v gives %+v", c.seen, got)
		}
	}
	if got := stateUnder(t, "").Ending(end); got.ExitCode != nil {
		t.Errorf("an exit that was not seen has the code %d", *got.ExitCode)
	}
}

func TestOnlyTheFirstOfEachDenialIsLogged(t *testing.T) {
	s := stateUnder(t, "")
	peer := DeniedPeer{netip.MustParseAddrPort("192.0.2.1:80"), syscall.IPPROTO_TCP, 2}
	s.WatchedCall(0, "mount", [6]uint64{})
	s.WatchedCall(0, "mount", [6]uint64{})
	s.Observe(0, Observation{Denials: []DeniedPeer{peer}})
	s.Observe(0, Observation{Denials: []DeniedPeer{peer, peer}})
	effects := s.Review(0)
	entries, reason := effects.Entries, effects.Kill
	denials := s.Report(0).Denials
	if len(entries) != 2 || len(denials) != 2 || denials[0].Count != 2 || denials[1].Count != 4 || reason != "" {
		t.Errorf("%d entries, and %+v", len(entries), denials)
	}
	for _, want := range []int{2, 0} {
		s.Observe(0, Observation{FatalCall: "iopl"})
		if effects := s.Review(0); len(effects.Entries) != want || effects.Kill == "" {
			t.Errorf("a fatal call gave %+v", effects)
		}
	}
}

func TestRefusedExecsAreBounded(t *testing.T) {
	s := stateUnder(t, "")
	for i := range 100 {
		s.RefusedExec(0, policy.Refusal{What: strings.Repeat("x", i%50)})
	}
	denials := s.Report(0).Denials
	if len(denials) != maxListed+1 || denials[0].Count != 2 || denials[maxListed].Count != 2*(50-maxListed) {
		t.Errorf("got %+v", denials)
	}
}

func TestMetadataAccessIsNotedAndHarmless(t *testing.T) {
	for peer, want := range map[string]int{
		"169.254.169.254:80": 1, "[fd00:ec2::254]:80": 1,
		// These are a neighbour, Docker's resolver, and a cloud's.
		"169.254.169.1:80": 0, "127.0.0.11:4000": 0, "169.254.169.254:53": 0,
	} {
		s := stateUnder(t, "detection.patterns = 1")
		s.Observe(0, Observation{Denials: []DeniedPeer{{netip.MustParseAddrPort(peer), syscall.IPPROTO_TCP, 1}}})
		reason := s.Review(0).Kill
		report := s.Report(0)
		if len(report.Indicators) != want || report.Risk != record.LowRisk || reason != "" ||
			want > 0 && report.Indicators[0].Pattern != "metadata_access" {
			t.Errorf("%s gives %+v", peer, report)
		}
	}
}

func TestABudgetGoesByTheFinalUsage(t *testing.T) {
	for profile, want := range map[string]record.Verdict{
		"limits.cpu_time = '1s'": record.Exited, "limits.cpu_time = '999ms'": record.CPUExceeded,
		"limits.wall_time = '2s'": record.Exited, "limits.wall_time = '1999ms'": record.Timeout,
		"limits.disk_write = 4096": record.Exited, "limits.disk_write = 4095": record.DiskExceeded,
	} {
		s := stateUnder(t, profile)
		s.Observe(time.Hour, Observation{ExitedAt: 3 * time.Second, CPU: 1010 * time.Millisecond, BytesWritten: 4096})
		s.Review(time.Hour)
		if got := s.Ending(time.Hour); got.Verdict != want {
			t.Errorf("%s gives %+v", profile, got)
		}
	}
}

func TestTheMonitorLooksBeforeABudgetCanRunOut(t *testing.T) {
	for profile, want := range map[string]time.Duration{
		"": time.Second, "limits.cpu_time = '2s'": 500 * time.Millisecond, "limits.cpu_time = '1ms'": shortestWait,
		"limits.wall_time = '1ms'": 2 * time.Millisecond, "limits.disk_write = '1GiB'": 250 * time.Millisecond,
		"limits.disk_write = '1024TiB'": time.Second,
	} {
		if got := stateUnder(t, profile).NextLook(time.Second, 4, false); got != want {
			t.Errorf("%s: got %v, want %v", profile, got, want)
		}
	}
}

func TestOutputOutranksTheOtherBudgets(t *testing.T) {
	s := stateUnder(t, "limits.output = 100\nlimits.wall_time = '1m'")
	s.Measure(time.Second, Measurement{Totals: record.Usage{OutputBytes: 100}})
	if reason := s.Review(time.Second).Kill; reason != "" {
		t.Errorf("at its budget, it is killed as it %s", reason)
	}
	s.Measure(time.Hour, Measurement{Totals: record.Usage{OutputBytes: 101}})
	if reason := s.Review(time.Hour).Kill; reason != "printed 101 bytes; limits.output is 100B" {
		t.Errorf("got %q", reason)
	}
}
