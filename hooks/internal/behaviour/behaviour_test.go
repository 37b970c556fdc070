package behaviour

import (
	"encoding/json"
	"fmt"
	"hardened/internal/testutil/seeded"
	"hardened/policy"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	standIn = netip.MustParseAddr("198.18.0.1")
	server  = netip.MustParseAddr("203.0.113.10")
)

type network struct{}

func (network) HostsAt(address netip.Addr) []policy.Host {
	if address == standIn {
		return []policy.Host{"images.example.com"}
	}
	return nil
}

func (network) Egress() policy.Egress {
	byName, _ := policy.ParseDestinations("images.example.com")
	everywhere, _ := policy.ParseDestinations("0.0.0.0/0:8125")
	return policy.Egress{Network: policy.Network{Allow: append(byName, everywhere...)}}
}

func fixture(t testing.TB) []byte {
	content, err := os.ReadFile("testdata/baseline-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestVersionOneOpensWhole(t *testing.T) {
	for name, content := range map[string][]byte{
		"as written":          fixture(t),
		"as Windows saves it": []byte("\xef\xbb\xbf" + strings.ReplaceAll(string(fixture(t)), "\n", "\r\n")),
	} {
		known, err := ParseBaseline(content)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		again, _ := FormatBaseline(known)
		var got, want any
		if _, _ = json.Unmarshal(again, &got), json.Unmarshal(fixture(t), &want); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: it became %s", name, again)
		}
	}
}

func TestABadBaselineSaysWhy(t *testing.T) {
	for content, want := range map[string]string{
		"": "not the JSON", "[profiles.a]": "not the JSON",
		`{"version": 2, "new": 1}`: "its version is 2", `{"version": 1}`: "no programs",
		`{"version": 1, "programs": [{"host": []}]}`:                                 `unknown field "host"`,
		strings.Repeat(" ", MaxBaselineSize+1):                                       "larger than",
		`{"version": 1, "programs": [{}` + strings.Repeat(",{}", maxPrograms) + `]}`: "more than 1024 programs",
	} {
		if _, err := ParseBaseline([]byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", content, err, want)
		}
	}
}

func FuzzParseBaseline(f *testing.F) {
	f.Add(fixture(f))
	seeded.Fuzz(f, func(t *testing.T, content []byte) {
		if known, err := ParseBaseline(content); err == nil && !reflect.DeepEqual(known, Merge(known, known)) {
			t.Error("merging a record with itself changed it")
		}
	})
}

func convert() Slot { return Slot{File: "/usr/bin/magick", Called: "/bin/convert"} }

func TestPlacesAreTheSameWhateverAFileIsCalled(t *testing.T) {
	r := NewRecorder(network{}, []string{"/out", "/etc/hosts"})
	for _, write := range []Write{
		{"/var/cache/run-17", true, true},
		{"/var/cache/run-17/deep/a.out", true, false},
		{"/out/old/file", false, false},
		{"/etc/hosts", true, false},
		{"/build", true, true},
		{"/build/file", true, false},
		{"/proc/self/oom_score_adj", true, false},
		{"/usr/lib/python3/__pycache__", true, true},
		{"/usr/lib/python3/__pycache__/a.pyc", true, false},
	} {
		r.Wrote(0, write)
	}
	first := convert()
	first.Children = []int{1}
	const made = "/var/cache/run-17/deep/a.out"
	r.Observe(&Snapshot{Slots: map[int]Slot{0: first, 1: {File: made, Called: made}}}, nil)
	did := r.Behaviour()
	const want = "[/build /etc/hosts /out/old /usr/lib/python3/__pycache__ /var/cache] " +
		"[{/var/cache/** }] [/etc/hosts /out]"
	if got := fmt.Sprint(did.Programs[0].Writes, did.Programs[0].Children, did.Mounts); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOnlyWhatARuleAllowsCountsAsReached(t *testing.T) {
	const tcp, udp = syscall.IPPROTO_TCP, syscall.IPPROTO_UDP
	r, slot := NewRecorder(network{}, nil), convert()
	to := netip.AddrPortFrom
	slot.Contacts = []Contact{
		{to(standIn, 443), tcp},
		{to(standIn, 22), tcp},
		{to(standIn, 80), udp},
		{to(server, 8125), udp},
		{to(server, 80), udp},
		{to(server, 25), tcp},
		{to(policy.ForbiddenAddresses()[0], 8125), tcp},
	}
	r.Observe(&Snapshot{Slots: map[int]Slot{0: slot}}, nil)
	did := r.Behaviour()
	const want = "[203.0.113.10:8125 images.example.com:443] [203.0.113.10:25 images.example.com:22]"
	if got := fmt.Sprint(did.Programs[0].Hosts, did.DeniedHosts); got != want {
		t.Error(got)
	}
}

func newsOf(t *testing.T, change func(*Recorder, *Slot)) []string {
	known, err := ParseBaseline(fixture(t))
	if err != nil {
		t.Fatal(err)
	}
	r, comparison, slot := NewRecorder(network{}, nil), NewComparison(known), convert()
	change(r, &slot)
	shell := Slot{File: "/usr/bin/dash", Called: "/bin/sh", Syscalls: []string{"pipe2"}}
	r.Observe(&Snapshot{Slots: map[int]Slot{0: slot, 1: shell}}, nil)
	deviations := comparison.TakeNew(r)
	if again := comparison.TakeNew(r); len(again) > 0 {
		t.Errorf("told twice: %q", again)
	}
	return deviations
}

func TestDeviations(t *testing.T) {
	for want, change := range map[string]func(*Recorder, *Slot){
		"": func(r *Recorder, s *Slot) {
			s.Syscalls, s.Longest = []string{"openat", "futex"}, 19*time.Second
			r.Wrote(0, Write{File: "/out/deeper/file"})
			r.DeniedLookup(0, "telemetry.example.com")
		},
		"convert started /bin/sh; convert made new system calls: vfork": func(_ *Recorder, s *Slot) {
			s.Syscalls = []string{"vfork"}
			s.Children = []int{1}
		},
		"convert was started from outside": func(_ *Recorder, s *Slot) { s.IsCommand = true },
		"convert ran for 21s, and before for at most 2s": func(_ *Recorder, s *Slot) {
			s.Longest = 21 * time.Second
		},
		"sh wrote in /out": func(r *Recorder, _ *Slot) { r.Wrote(1, Write{File: "/out/file"}) },
		"a program asked for new.example.com, which was denied": func(r *Recorder, s *Slot) {
			s.AskedDNSAt = time.Second
			r.DeniedLookup(time.Minute, "new.example.com")
		},
	} {
		if got := strings.Join(newsOf(t, change), "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAFloodOfOneKindHidesNoOther(t *testing.T) {
	deviations := newsOf(t, func(r *Recorder, s *Slot) {
		for i := range 2 * maxPlaces {
			r.Wrote(0, Write{File: fmt.Sprintf("/srv/%d/file", i)})
		}
		s.Children = []int{1}
	})
	if len(deviations) != maxOfAKind+2 || deviations[0] != "convert started /bin/sh" ||
		!slices.Contains(deviations, "the container did more than can be recorded") {
		t.Errorf("%q", deviations)
	}
}
