package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var (
	shopWeb = Caller{Kind: ComposeCaller, Image: "shop:latest", Service: "shop/web"}
	shopJob = Caller{Kind: DockerCaller, Image: "shop"}
	tenant  = Caller{Kind: PodCaller, Namespace: "tenant"}
)

func profileFor(t *testing.T, config *Config, caller Caller, name string) *Profile {
	t.Helper()
	profile, err := config.ProfileFor(caller, name)
	if err != nil {
		t.Fatal(err)
	}
	return profile
}

func TestAnExceptionReachesItsOwnCallersAlone(t *testing.T) {
	config := parse(t, `
		profiles.default.network.allow = ["own:1"]
		profiles.heir = {}
		[[exceptions.default."service:shop/web"]]
		network.allow = ["service:1"]
		[[exceptions.default."image:Shop:latest"]]
		network.allow = ["image:1"]
		[[exceptions.default."namespace:tenant"]]
		network.allow = ["namespace:1"]
		[[exceptions.default.sandbox]]
		network.allow = ["sandbox:1"]
		[[exceptions.default.all]]
		network.allow = ["all:1", "own:1"]`)
	for caller, want := range map[Caller]string{
		shopWeb:                 "own:1 all:1 image:1 service:1",
		shopJob:                 "own:1 all:1 image:1",
		tenant:                  "own:1 all:1 namespace:1",
		{Kind: SandboxCaller}:   "own:1 all:1 sandbox:1",
		{Image: "shop:2"}:       "own:1 all:1",
		{Service: "other/web"}:  "own:1 all:1",
		{Namespace: "tenant-b"}: "own:1 all:1",
	} {
		if got := strings.Join(shortForms(profileFor(t, config, caller, "default").Network.Allow), " "); got != want {
			t.Errorf("%+v may reach %s, want %s", caller, got, want)
		}
		if got := shortForms(profileFor(t, config, caller, "heir").Network.Allow); len(got) != 1 {
			t.Errorf("under an heir, %+v may reach %s", caller, got)
		}
	}
}

func TestTheNarrowerExceptionWinsAndThenTheHigherLimit(t *testing.T) {
	exception := func(selector string, tasks int) string {
		return fmt.Sprintf("[[exceptions.default.%q]]\nlimits.tasks = %d\n", selector, tasks)
	}
	files := filesOf(exception("service:shop/web", 100),
		exception("image:shop", 200), exception("image:shop", 300), exception("image:shop", 250))
	config, err := ParseConfigFiles(files, testNode)
	if err != nil {
		t.Fatal(err)
	}
	for caller, want := range map[Caller]int64{shopWeb: 100, shopJob: 300, tenant: 1024} {
		if got := profileFor(t, config, caller, "default").Limits.Tasks; got != want {
			t.Errorf("%+v has %d tasks, want %d", caller, got, want)
		}
	}
	if hint := profileFor(t, config, shopJob, "default").TasksHint(300); !strings.Contains(hint, files[3].Name) {
		t.Errorf("the hint does not name the last file with the heading: %s", hint)
	}
}

func TestAnExceptionCanMakeAProfileSelectable(t *testing.T) {
	config := parse(t, "[[exceptions.debug.'image:shop']]\nselectable = true")
	if _, err := config.ChooseFor(shopJob, "debug", nil); err != nil {
		t.Error(err)
	}
	expectRefusal(t, "not selectable")(config.ChooseFor(Caller{Image: "other"}, "debug", nil))
	if !slices.Contains(config.Selectable(), "debug") {
		t.Errorf("no runtime would be registered for it: %v", config.Selectable())
	}
}

func TestAnExceptionsCredentialReplacesTheProfilesAndStaysSecret(t *testing.T) {
	config := parse(t, `
		profiles.default.credentials = [{ env = "KEY", file = "/keys/old", hosts = ["a.example"] }]
		[[exceptions.default."image:shop"]]
		credentials = [{ env = "KEY", file = "/keys/new", hosts = ["a.example"] }]`)
	if got := profileFor(t, config, shopJob, "default").Credentials; len(got) != 1 || got[0].File != "/keys/new" {
		t.Errorf("got %+v", got)
	}
	if got := config.SecretFiles(); !slices.Equal(got, []string{"/keys/new", "/keys/old"}) {
		t.Errorf("the files that nobody may mount are %v", got)
	}
}

func TestAMistakeInAnExceptionStopsItsCallersAlone(t *testing.T) {
	for _, line := range []string{
		`network.alow = ["db"]`, `extends = "debug"`, `permit.capabilities = ["SYS_MODULE"]`,
		`filesystem.on_write = "kill"`,
	} {
		config := load(t, filesOf("[[exceptions.default.'image:shop']]\n"+line))
		expectRefusal(t, "config.toml:2")(config.ProfileFor(shopJob, "default"))
		profileFor(t, config, tenant, "default")
		if effect := config.Mistakes()[0].Effect(); !strings.Contains(effect, "default.image:shop") {
			t.Errorf("%s: %s", line, effect)
		}
	}
}

func TestAnUnknownSelectorStopsTheConfig(t *testing.T) {
	for _, selector := range []string{"web", "image:", "image:shop*", "service:web", "pod:web"} {
		if _, err := LoadConfig(filesOf(fmt.Sprintf("[[exceptions.default.%q]]", selector)), testNode); err == nil {
			t.Errorf("%q is taken for a selector", selector)
		}
	}
}

func TestExceptionsAreBounded(t *testing.T) {
	many := func(count int) (text string) {
		for i := range count {
			text += fmt.Sprintf("[[exceptions.default.'image:i%d']]\n", i)
		}
		return text
	}
	long := func(count int) (text string) {
		for i := range count {
			text += fmt.Sprintf("[[exceptions.default.all]]\nnetwork.allow = ['host:%d']\n", i+1)
		}
		return text
	}
	for most, write := range map[int]func(int) string{maxExceptions: many, longestList: long} {
		if _, err := ParseConfig("config.toml", []byte(write(most)), testNode); err != nil {
			t.Errorf("at %d: %v", most, err)
		}
		_, err := ParseConfig("config.toml", []byte(write(most+1)), testNode)
		if err == nil || !strings.Contains(err.Error(), fmt.Sprint("more than ", most)) {
			t.Errorf("past %d: %v", most, err)
		}
	}
}

func TestAnHeirGetsOnlyTheDenialsOfItsAncestorsExceptions(t *testing.T) {
	config := loadText(t, `
		profiles.default.network.allow = ["*.example"]
		profiles.own.extends = "agent"
		exceptions.default.all = [{ network = { deny = ["all.example"], allow = ["extra.test"] } }]
		exceptions.agent."image:a" = [{ network.deny = ["a.example"] }]
		exceptions.default."image:broken" = [{ limits.memroy = 1, network.deny = ["b.example"] }]
		exceptions.default."image:loose" = [{ limits.memroy = 1 }]`)
	for _, c := range [][3]string{
		{"own", "a", "[all.example:* a.example:*]"},
		{"own", "b", "[all.example:*]"},
		{"default", "a", "[all.example:*]"},
		{"own", "broken", "has a mistake"},
		{"own", "loose", "[all.example:*]"},
	} {
		p, err := config.ProfileFor(Caller{Kind: DockerCaller, Image: c[1]}, c[0])
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(p.Network.Deny)
		}
		if !strings.Contains(got, c[2]) {
			t.Errorf("%v: got %s", c, got)
		}
	}
	if p, _ := config.ProfileFor(Caller{}, "own"); anyCovers(p.Network.Allow, named("extra.test", 443)) {
		t.Errorf("the heir allows %v", p.Network.Allow)
	}
	want := Setting{"network.deny", `["a.example"]`, `exceptions.agent."image:a"`, "0.toml:5"}
	for _, description := range config.Describe() {
		isHeir, isKnown := map[string]bool{"own": true, "agent": false, "default": false}[description.Name]
		if isKnown && slices.Contains(description.InheritedDenials, want) != isHeir {
			t.Errorf("%s inherits %v", description.Name, description.InheritedDenials)
		}
	}
}

func TestAHintSpellsATablesHeaderAsTOMLDoes(t *testing.T) {
	_, err := ParseConfig("f", []byte("[exceptions.default.\"image:a\"]\nlimits.tasks = 20"), testNode)
	if err == nil || !strings.Contains(err.Error(), `[[exceptions.default."image:a"]]`) {
		t.Errorf("got %v", err)
	}
}
