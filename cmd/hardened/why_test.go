package main

import (
	"hardened/hooks/record"
	"hardened/policy"
	"net/netip"
	"strings"
	"testing"
)

func told(r record.Report, withChanges bool) string {
	var text strings.Builder
	tell(&text, r, withChanges)
	return text.String()
}

func TestAnEmptyNameIsNotTheLatestContainer(t *testing.T) {
	if _, err := answer("why", ""); err == nil || !strings.Contains(err.Error(), "name is empty") {
		t.Errorf("got %v", err)
	}
}

func TestTheVerdictDoesNotStammer(t *testing.T) {
	if text := told(record.Report{Verdict: record.Running, Reason: "still running"}, false); !strings.Contains(text, "Verdict    still running\n") {
		t.Error(text)
	}
}

func TestAPlainSecretComesWithItsRemedy(t *testing.T) {
	text := told(record.Report{Changes: []policy.Change{{PlainSecret: "API_KEY"}}}, false)
	if !strings.Contains(text, "Secrets    API_KEY, passed in plain; a credential in the profile would keep") {
		t.Error(text)
	}
}

func TestHintsForOneListAreCombined(t *testing.T) {
	p := policy.Profile{Name: "p", Network: policy.Network{Mode: policy.NetworkAllowlist}, Permit: policy.Permit{Syscalls: []string{"ptrace"}}}
	var report record.Report
	deny := func(kind record.DenialKind, what, hint string) {
		report.Denials = append(report.Denials, record.Denial{Kind: kind, What: what, Count: 1, Hint: hint})
	}
	connect := func(peer string) string { return p.ConnectionHint(netip.MustParseAddrPort(peer)) }
	deny(record.SyscallDenial, "mount", p.SyscallHint("mount"))
	deny(record.NetworkDenial, "web", connect("[2001:db8::1]:80"))
	if text := told(report, false); strings.Count(text, "    to permit it, set") != 2 || strings.Contains(text, "these") {
		t.Error(text)
	}
	deny(record.SyscallDenial, "unshare", p.SyscallHint("unshare"))
	deny(record.DNSDenial, "resolver", connect("192.0.2.1:53")+"; but prefer --add-host")
	want := `Denied
  syscall: mount, once
  network: web, once
  syscall: unshare, once
  dns: resolver, once
    prefer --add-host
  to permit these, set syscalls = ["ptrace", "mount", "unshare"] under [profiles.p.permit]
  to permit these, set allow = ["[2001:db8::1]:80", "192.0.2.1:53"] under [profiles.p.network]
`
	if text := told(report, false); !strings.HasSuffix(text, want) {
		t.Error(text)
	}
}

func TestADroppedCapabilityIsShown(t *testing.T) {
	report := record.Report{Changes: []policy.Change{
		{What: "dropped CAP_NET_RAW", Reason: `engines add it unasked; to permit it, set capabilities = ["CAP_NET_RAW"] under [profiles.p.permit]`},
		{What: "dropped CAP_MKNOD", Reason: `engines add it unasked; to permit it, set capabilities = ["CAP_MKNOD"] under [profiles.p.permit]`},
	}}
	if text := told(report, false); !strings.Contains(text, "Dropped    CAP_NET_RAW, CAP_MKNOD, even if added") {
		t.Error(text)
	}
	if text := told(report, true); !strings.Contains(text, "unasked\n  to permit these, set capabilities = [\"CAP_NET_RAW\", \"CAP_MKNOD\"]") {
		t.Error(text)
	}
}
