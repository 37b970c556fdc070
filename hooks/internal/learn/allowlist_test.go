package learn

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/policy"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const recording = "[profiles.ci.network]\nunlisted = 'record'\nallow = ['listed.example:443']\n"

var (
	imageA = policy.Caller{Kind: policy.DockerCaller, Image: "a"}
	imageB = policy.Caller{Kind: policy.DockerCaller, Image: "b"}
)

func unlisted(kind record.TrafficKind, destination string) record.Traffic {
	return record.Traffic{Kind: kind, Destination: destination, Connections: 1, SentBytes: 512, IsUnlisted: true}
}

func recorded(reached ...record.Traffic) record.Report {
	run := record.NewReport(record.Container{ID: "abc", Profile: "ci"}, record.Exited, "exited with code 0")
	run.ExitCode = new(0)
	run.Caller = imageA
	run.Egress = record.Egress{Unlisted: policy.UnlistedRecord, Reached: reached}
	return run
}

func load(t failer, dropIns ...policy.File) *policy.Config {
	slices.SortFunc(dropIns, func(a, b policy.File) int { return strings.Compare(a.Name, b.Name) })
	node := policy.Node{Size: policy.Limits{Memory: 64 << 30, MilliCPUs: 8000, Tasks: 1 << 20}}
	config, err := policy.ParseConfigFiles(append([]policy.File{{Name: "config.toml"}}, dropIns...), node)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, dropIns)
	}
	return config
}

// enforced saves what some runs teach where it says to, beside a drop-in. It returns each caller's network.
func enforced(t failer, node string, isWhole bool, runs ...record.Report) (string, func(policy.Caller) policy.Network) {
	before := policy.File{Name: "/etc/hardened/conf.d/watch.toml", Content: []byte(node)}
	allowlist := Allowlist{Name: "job", Reach: NewReach(runs...), IsWholeProfile: isWhole}
	allowlist.Under, _ = load(t, before).Profile("ci")
	for _, description := range load(t, before).Describe() {
		allowlist.Exceptions = append(allowlist.Exceptions, description.Exceptions...)
	}
	text := allowlist.DropIn()
	file := regexp.MustCompile(`save it as (\S+)\.\n`).FindStringSubmatch(text)[1]
	config := load(t, before, policy.File{Name: file, Content: []byte(text)})
	return text, func(caller policy.Caller) policy.Network {
		profile, err := config.ProfileFor(caller, "ci")
		if err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		return profile.Network
	}
}

func summary(n policy.Network) string { return fmt.Sprintf("%q %v", n.Unlisted, n.Allow) }

func TestRecordedRunsBecomeTheAllowlist(t *testing.T) {
	private := unlisted(record.TCP, "db.example:5432")
	private.NeedsPrivate = true
	first := recorded(
		unlisted(record.TCP, "git.example:443"), private, unlisted(record.UDP, "[2001:db8::1]:53"),
		unlisted(record.Lookup, "srv.example"), unlisted(record.FailedLookup, "typo.example"),
		record.Traffic{Kind: record.UDP, Destination: "192.0.2.1:9", Connections: 1, IsUnlisted: true},
		record.Traffic{Kind: record.TCP, Destination: "granted.example:22", Connections: 1},
		record.Traffic{Kind: record.Inbound, Connections: 1},
	)
	second := recorded(unlisted(record.TCP, "git.example:443"), unlisted(record.Lookup, "db.example"))
	second.Denials = []record.Denial{{Code: codes.OtherName, Subject: "git.example"}}
	text, networkOf := enforced(t, recording, true, first, second)
	const want = `# Learned from 2 runs under ci. Review it, and save it as /etc/hardened/conf.d/learned-job.toml.

[destinations.job]
allow = [
  "[2001:db8::1]:53", # 1 connection, 512B sent, 0B received
  "db.example:5432",  # 1 connection, 512B sent, 0B received
  "git.example:443",  # 2 connections, 1KiB sent, 0B received
  "srv.example:9",    # only looked up; an entry needs a port, and this one is discard
]

# This is for every container under ci, and not for the profiles that extend it.
[[exceptions.ci.all]]
network.unlisted = "deny"
network.allow = ["@job"]
# These may resolve to a private address, as they did, or to the node.
network.private = ["db.example"]
# Connections to these did not name their host, and are still denied. If they should pass:
# network.unchecked = ["git.example"]
# These names were not found, and are left out:
#   typo.example
`
	if text != want {
		t.Errorf("got:\n%s", text)
	}
	if n := networkOf(imageB); n.Unlisted != "" || len(n.Allow) != 5 || len(n.Private) != 1 || n.Unchecked != nil {
		t.Errorf("%+v", n)
	}
}

func TestWhomTheAllowlistIsFor(t *testing.T) {
	const (
		denying  = "[profiles.ci.network]\nallow = ['listed.example:443']\n"
		learned  = `"" [listed.example:443 new.example:443]`
		watching = `"record" [listed.example:443]`
		asBefore = `"" [listed.example:443]`
	)
	exception := func(selector string) string {
		return denying + "[[exceptions.ci." + selector + "]]\nnetwork.unlisted = 'record'"
	}
	for _, c := range []struct {
		node       string
		isWhole    bool
		own, other string
	}{
		{recording, false, learned, watching},
		{recording, true, learned, learned},
		{exception("all"), false, learned, watching},
		{exception("all"), true, learned, learned},
		{exception("'image:a'"), false, learned, asBefore},
		{exception("'image:a'"), true, learned, asBefore},
	} {
		text, networkOf := enforced(t, c.node, c.isWhole, recorded(unlisted(record.TCP, "new.example:443")))
		if own, other := summary(networkOf(imageA)), summary(networkOf(imageB)); own != c.own || other != c.other {
			t.Errorf("%+v: got %s and %s from:\n%s", c, own, other, text)
		}
	}
}

func TestRunsThatReachedNothingAreEnforcedToo(t *testing.T) {
	text, networkOf := enforced(t, recording, true, recorded())
	if got := summary(networkOf(imageA)); got != `"" [listed.example:443]` {
		t.Errorf("got %s from:\n%s", got, text)
	}
}

func TestWhatIsMissingOrDoubtfulGetsACaution(t *testing.T) {
	many := func(count int) record.Report {
		run := recorded(unlisted(record.TCP, "z.example:443"), unlisted(record.TCP, "z.example:443"))
		for i := range count - 1 {
			run.Reached = append(run.Reached, unlisted(record.TCP, fmt.Sprintf("h%d.example:443", i)))
		}
		return run
	}
	risky, failed := recorded(), recorded()
	risky.Risk = record.HighRisk
	failed.ExitCode = new(1)
	for want, run := range map[string]record.Report{
		"":                               many(policy.MaxDestinations),
		"lacks the 1 least used":         many(policy.MaxDestinations + 1),
		"some may be missing":            recorded(record.Traffic{Kind: record.Further}),
		"risk was not low in 1 run (abc": risky,
		"1 run (abc) that failed":        failed,
	} {
		text, networkOf := enforced(t, recording, true, run)
		isQuiet := !strings.Contains(text, "CAUTION") && !strings.Contains(text, "may need more")
		egress := policy.Egress{Network: networkOf(imageA)}
		if !strings.Contains(text, want) || isQuiet != (want == "") ||
			egress.AllowsHost("z.example", 443) != (len(run.Reached) > 1) {
			t.Errorf("for %q, got:\n%s", want, text)
		}
	}
}

func TestTheGroupFitsBesideALongList(t *testing.T) {
	var listed []string
	for i := range policy.MaxDestinations - 1 { // each counts as two, which leaves room for two more
		listed = append(listed, fmt.Sprintf("'h%d.example'", i))
	}
	node := "[profiles.ci.network]\nunlisted = 'record'\nallow = [" + strings.Join(listed, ", ") + "]"
	run := recorded(
		unlisted(record.TCP, "a.test:1"), unlisted(record.TCP, "a.test:2"), unlisted(record.TCP, "a.test:3"))
	text, networkOf := enforced(t, node, true, run)
	if len(networkOf(imageA).Allow) != 2*policy.MaxDestinations || !strings.Contains(text, "lacks the 1 least") {
		t.Errorf("got:\n%s", text)
	}
}

func TestAContainersTextBecomesAtMostOneHost(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"a", ".example", "*.", "10.0.0.0", "/8", ":443", ":*", ":1-99", "@network", "\n", `"`, "]", "%s", "\x1b[2J",
		"\npermit.syscalls = ['ptrace']\n",
	})
	text := rapid.Map(rapid.SliceOfN(piece, 1, 4), func(pieces []string) string { return strings.Join(pieces, "") })
	kind := rapid.SampledFrom([]record.TrafficKind{record.TCP, record.UDP, record.Lookup, record.FailedLookup})
	rapid.Check(t, func(t *rapid.T) {
		run := recorded()
		for _, destination := range rapid.SliceOfN(text, 20, 40).Draw(t, "destinations") {
			traffic := unlisted(kind.Draw(t, "kind"), destination)
			traffic.NeedsPrivate = true
			run.Reached = append(run.Reached, traffic)
			run.Denials = append(run.Denials, record.Denial{Code: codes.OtherName, Subject: destination})
		}
		run.Name, run.Risk = text.Draw(t, "name"), record.HighRisk
		run.Caller.Image = strings.ReplaceAll(text.Draw(t, "image"), "*", "")
		page, networkOf := enforced(t, recording, false, run)
		n := networkOf(run.Caller)
		isWide := func(d policy.Destination) bool {
			return d.LastPort != 0 || strings.Contains(string(d.Name), "*") || d.Name == "" && !d.Addresses.IsSingleIP()
		}
		rest := policy.Network{Mode: policy.NetworkAllowlist, Allow: n.Allow, Private: n.Private}
		if slices.ContainsFunc(n.Allow, isWide) || !reflect.DeepEqual(n, rest) || strings.Contains(page, "\x1b") ||
			strings.Contains(page, "\npermit") {
			t.Fatalf("%+v from:\n%s", n, page)
		}
	})
}

func TestALearnedProfileHasTheGroupAndEnforces(t *testing.T) {
	const keys = `network = { unlisted = 'record', allow = ['*.example', '@network'], private = ['own.test'] }`
	did := ran("/bin/sh")
	did.Programs[0].Hosts = []string{"listed.example:443", "new.test:443", "192.0.2.1:22"} // the last is the node
	private := unlisted(record.TCP, "new.test:443")
	private.NeedsPrivate = true
	page, profile := learned(t, keys, did, func(run *record.Report) {
		run.Egress = recorded(private, record.Traffic{Kind: record.TCP, Destination: "listed.example:443"}).Egress
	})
	n := profile.Network
	if summary(n) != `"" [listed.example:443 new.test:443]` || len(n.Private) != 2 ||
		!strings.Contains(page, `"@job"]`) {
		t.Errorf("%+v from:\n%s", n, page)
	}
}

func TestALearnedProfileKeepsANameOverUDP(t *testing.T) {
	page, profile := learned(t, "network.allow = ['*.example:*']", ran("/bin/sh"), func(run *record.Report) {
		run.Reached = []record.Traffic{
			{Kind: record.UDP, Destination: "stats.example:8125", SentBytes: 1},
			{Kind: record.UDP, Destination: "silent.example:9"},
		}
	})
	if summary(profile.Network) != `"" [stats.example:8125]` {
		t.Error(page)
	}
}

func TestAContainerGetsNoHostThatOnlyOthersReached(t *testing.T) {
	const (
		asking = "[profiles.ci.network]\nunlisted = 'ask'\n"
		both   = "exceptions.ci.'image:a' = [{ network.unlisted = 'record' }]\n" +
			"exceptions.ci.'image:b' = [{ network.unlisted = 'record' }]\n"
	)
	a, b := recorded(unlisted(record.TCP, "a.test:1")), recorded(unlisted(record.TCP, "b.test:1"))
	b.Caller = imageB
	for _, c := range []struct {
		node    string
		isWhole bool
		want    string
	}{
		{asking, true, `"ask" [a.test:1], "ask" [b.test:1], "ask" []`},
		{both + asking, true, `"" [a.test:1], "" [b.test:1], "ask" []`},
		{"profiles.ci.network.unlisted = 'record'", false, `"" [a.test:1], "" [b.test:1], "record" []`},
	} {
		text, networkOf := enforced(t, c.node, c.isWhole, a, b)
		got := []string{summary(networkOf(imageA)), summary(networkOf(imageB)), summary(networkOf(policy.Caller{}))}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%+v: got %s from:\n%s", c, got, text)
		}
	}
}

func TestAnExceptionThatGoesOnRecordingIsNamed(t *testing.T) {
	const node = recording + "[[exceptions.ci.'image:a']]\nnetwork.unlisted = 'record'\n" +
		"[[exceptions.ci.'image:b']]\nnetwork.unlisted = 'record'"
	text, networkOf := enforced(t, node, true, recorded())
	if networkOf(imageA).Unlisted != "" || networkOf(imageB).Unlisted != policy.UnlistedRecord ||
		strings.Count(text, "CAUTION") != 1 || !strings.Contains(text, `"image:b"]] goes on recording`) {
		t.Error(text)
	}
}

func TestAnAttemptOrALookUpAloneIsPointedOut(t *testing.T) {
	refused, lookup := unlisted(record.TCP, "down.test:1"), unlisted(record.Lookup, "inner.test")
	refused.SentBytes = 0
	lookup.NeedsPrivate = true
	text, networkOf := enforced(t, recording, true, recorded(refused, lookup))
	n := networkOf(imageA)
	if summary(n) != `"" [listed.example:443 down.test:1 inner.test:9]` || n.Private != nil ||
		!strings.Contains(text, "moved no bytes") || !strings.Contains(text, `# network.private = ["inner.test"]`) {
		t.Errorf("%+v from:\n%s", n, text)
	}
}

func TestALearnedProfileHasPeersOnlyIfOneWasReached(t *testing.T) {
	for host, want := range map[string]bool{"listed.example:443": false, "db:5432": true} {
		did := ran("/bin/sh")
		did.Programs[0].Hosts = []string{host}
		page, profile := learned(t, "network.allow = ['*.example', '@network']", did, nil)
		if profile.Network.Peers != want {
			t.Error(page)
		}
	}
}

func TestALearnedProfileKeepsTheDenialsOfExceptions(t *testing.T) {
	const exception = "[[exceptions.trial.all]]\nnetwork.deny = ['admin.example']\n"
	page, _ := learned(t, exception, ran("/bin/sh"), nil)
	profile, err := parse(t, page+"\n[profiles.trial]\n"+exception).ProfileFor(imageA, "job")
	if err != nil || len(profile.Network.Deny) != 1 || strings.Contains(page, "does not inherit") {
		t.Errorf("%+v, %v from:\n%s", profile, err, page)
	}
}

func TestAHostThatWasNamedOtherwiseStaysUnchecked(t *testing.T) {
	backend := unlisted(record.TCP, "web:8080")
	backend.NeedsUnchecked = true
	_, networkOf := enforced(t, recording, true, recorded(backend, unlisted(record.TCP, "git.example:443")))
	if got := fmt.Sprint(networkOf(imageB).Unchecked); got != "[web]" {
		t.Errorf("unchecked is %s", got)
	}
}
