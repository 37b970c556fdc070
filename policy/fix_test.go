package policy

import (
	"encoding/json"
	"hardened/internal/codes"
	"hardened/internal/testutil/seeded"
	"reflect"
	"strings"
	"testing"
)

// withDropIn returns what a caller gets once some fixes have been saved beside a config.
func withDropIn(t *testing.T, config string, caller Caller, fixes ...*Fix) *Profile {
	t.Helper()
	parsed, err := ParseConfigFiles(filesOf(config, DropIn(fixes)), testNode)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, DropIn(fixes))
	}
	return profileFor(t, parsed, caller, "default")
}

func TestFixesAddUpInOneDropInBesideTheProfilesOwnTable(t *testing.T) {
	const config = "[profiles.default.network]\nallow = ['own:1']"
	before := profileFor(t, parse(t, config), shopWeb, "default")
	fixes := []*Fix{
		before.FixFor(Attempt{Code: codes.Connection, Subject: "db", Port: 5432}),
		before.FixFor(Attempt{Code: codes.Memory, Subject: "memory", Limit: before.Limits.Memory}),
		before.FixFor(Attempt{Code: codes.FatalSyscall, Subject: "init_module"}),
		nil,
		before.FixFor(Attempt{Code: codes.Connection, Subject: "cache", Port: 6379}),
		before.FixFor(Attempt{Code: codes.Connection, Subject: "db", Port: 5432}),
	}
	const want = `[[exceptions.default."service:shop/web"]]
network.allow = ["db:5432", "cache:6379"]
limits.memory = "1GiB"
`
	if got := DropIn(fixes); got != want {
		t.Errorf("got:\n%s", got)
	}
	after := withDropIn(t, config, shopWeb, fixes...)
	if got := strings.Join(shortForms(after.Network.Allow), " "); got != "own:1 db:5432 cache:6379" {
		t.Errorf("the service may reach %s", got)
	}
	if other := withDropIn(t, config, shopJob, fixes...); len(other.Network.Allow) != 1 {
		t.Errorf("another caller may reach %v", other.Network.Allow)
	}
}

func TestAFixIsInItsCallersWords(t *testing.T) {
	config := parse(t, "")
	for caller, want := range map[Caller]string{
		shopJob: "--memory 1024m",
		shopWeb: "mem_limit: 1024m",
		tenant:  "resources.limits.memory: 1024Mi",
	} {
		if got := profileFor(t, config, caller, "default").MemoryHint(512 << 20); !strings.HasSuffix(got, want) {
			t.Errorf("%+v is told: %s", caller, got)
		}
	}
}

// A container chooses its paths, and whoever starts it chooses its image's name.
func FuzzAFixPermitsOnlyWhatWasTried(f *testing.F) {
	for _, path := range []string{
		"/bin/tool", "/srv/a b/x", `/a"]` + "\npermit.syscalls = [\"mount\"]\n#/x", `/a\b/[c]?`, "/**/x",
		"/é/\x1b[2J/x", "/a/../etc/x", "/a//b/", "/\xff/x",
	} {
		f.Add(path, "shop")
	}
	f.Add("/bin/tool", "registry.example:5000/shop/app@sha256:00")
	const config = "profiles.default = { programs = ['/bin/sh'], filesystem.mode = 'temp_only' }"
	seeded.Fuzz(f, func(t *testing.T, path, image string) {
		if !isSelector("image:"+image) || strings.ToValidUTF8(image, "") != image {
			return
		}
		caller := Caller{Kind: DockerCaller, Image: image}
		before := profileFor(t, parse(t, config), caller, "default")
		for _, code := range []Code{codes.Program, codes.Write} {
			after := withDropIn(t, config, caller, before.FixFor(Attempt{Code: code, Subject: path}))
			if len(after.Programs) > 2 || len(after.Filesystem.Writable) > 1 {
				t.Errorf("it permits %q and %q", after.Programs, after.Filesystem.Writable)
			}
			after.Programs = before.Programs
			after.Filesystem = before.Filesystem
			after.Origin = before.Origin
			if !reflect.DeepEqual(after, before) {
				t.Errorf("the fix for %s changes more: %+v", code, after)
			}
		}
	})
}

func TestAFixValueIsEqualAfterAJSONRoundTrip(t *testing.T) {
	for _, fix := range []*Fix{nil, never("why"), {Edits: []Edit{add("programs", []string{"a"}, "<b>")}}} {
		var read FixValue
		if err := json.Unmarshal([]byte(asJSON(fix.Value())), &read); err != nil {
			t.Fatal(err)
		}
		if read != fix.Value() || !reflect.DeepEqual(read.Get(), fix) {
			t.Errorf("%s became %s", asJSON(fix), asJSON(read))
		}
	}
}

func TestTryingAFixLeavesTheProfileAsItWas(t *testing.T) {
	profile := profileFor(t, parse(t, "profiles.default.tools.a.programs = ['/bin/sh']"), shopJob, "default")
	before := asJSON(profile)
	fixed := profile.with(profile.programFix("a", "/bin/ls"), testNode)
	if len(fixed.Tools[0].Programs) != 2 || asJSON(profile) != before {
		t.Errorf("the copy has %v, and the profile %v", fixed.Tools, profile.Tools)
	}
}

func TestTheFixForASetuidProgram(t *testing.T) {
	const permit, private = "permit.new_privileges = true\n", "user_namespace = \"private\"\n"
	sandbox := Caller{Kind: SandboxCaller}
	for _, c := range []struct {
		keys          string
		caller        Caller
		edits, advice string
	}{
		{"", shopJob, permit + private, "as the user that it needs"},
		{private, shopJob, permit, ""},
		{private + "require.no_capabilities = true", shopJob, permit + "require.no_capabilities = false\n", ""},
		{"", sandbox, "", "always has no_new_privs"},
		{"isolation = 'gvisor'", shopJob, "", "needs a user namespace"},
		{"programs = []", shopJob, "", "programs or tools"},
		{"tools.t.programs = ['/a']", shopJob, "", "programs or tools"},
		{private + permit, shopJob, "", "leave --security-opt no-new-privileges out"},
		{private + permit, tenant, "", "allowPrivilegeEscalation: false"},
	} {
		profile := profileFor(t, parse(t, "[profiles.default]\n"+c.keys), c.caller, "default")
		fix := profile.FixFor(Attempt{Code: codes.Setuid, Subject: "/bin/sudo"})
		_, edits, _ := strings.Cut(DropIn([]*Fix{fix}), "\n")
		if edits != c.edits || !strings.Contains(fix.Advice, c.advice) || fix.IsNever != (c.caller == sandbox) {
			t.Errorf("%q for %+v gives %v, with the edits %q", c.keys, c.caller, fix, edits)
		}
	}
}

func TestTheCommandInAHintIsQuotedForAShell(t *testing.T) {
	hint := (&Fix{Allow: "[2001:db8::1]:80"}).ForRunning("-a'b")
	if !strings.HasSuffix(hint, `hardened allow -- '-a'\''b' '[2001:db8::1]:80'`) {
		t.Error(hint)
	}
}
