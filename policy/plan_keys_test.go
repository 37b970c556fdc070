package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func offering(profile, file string) string {
	return fmt.Sprintf("profiles.%s.credentials = [{ env = 'K', file = %q, hosts = ['a.example'] }]\n", profile, file)
}

func TestAContainerChoosesOnlyAmongItsOwnKeys(t *testing.T) {
	var (
		pod     = Caller{Kind: PodCaller, Namespace: "acme"}
		docker  = Caller{Kind: DockerCaller}
		longest = strings.Repeat("k", maxFieldValue)
	)
	for _, c := range []struct {
		caller          Caller
		file, key, want string
	}{
		{pod, "/s/{namespace}/{key}", " Main_1 ", "got /s/acme/Main_1"},
		{pod, "/s/{namespace}.{key}", longest, "got /s/acme." + longest},
		{pod, "/s/{namespace}", "", "got /s/acme"},
		{docker, "/s/{key}", "a", "got /s/a"},
		{docker, "/s/{container}.txt", "", "got /s/job.txt"},

		{pod, "/s/{namespace}/{key}", "", `choose one with the annotation hardened.key: "NAME"`},
		{docker, "/s/{key}", "", "choose one with --annotation hardened.key=NAME"},
		{pod, "/s/{namespace}/{key}", "../other/a", "letters, digits"},
		{pod, "/s/{namespace}/{key}", "..", "letters, digits"},
		{pod, "/s/{key}.{namespace}", "a.b", "letters, digits"},
		{pod, "/s/{namespace}/{key}", "{namespace}", "letters, digits"},
		{pod, "/s/{namespace}/{key}", longest + "k", "1 to 128"},
		{pod, "/s/{key}", "a", "needs {namespace} too"},
		{pod, "/s/{container}", "", "only Docker vouches"},
		{pod, "/s/{namespace}", "a", "has {key} in its file"},
		{Caller{Kind: PodCaller}, "/s/{namespace}/{key}", "a", `{namespace} is ""`},
		{Caller{Kind: DockerCaller, Namespace: "acme"}, "/s/{namespace}", "", "only Kubernetes"},
		{Caller{}, "/s/{key}", "a", "only a Docker container or a pod"},
		{Caller{Kind: SandboxCaller}, "/s/{key}", "a", "only a Docker container or a pod"},
		{docker, "/s/{key}", "model", "another use for /s/model"},
	} {
		config := parse(t, offering("default", c.file)+offering("agent", "/s/model"))
		p, _ := config.ProfileFor(c.caller, "default")
		request := ordinaryRequest()
		request.DockerName, request.OwnFiles = "job", config.SecretFiles()
		request.Spec.Annotations = map[string]string{keyAnnotation: c.key}
		plan, err := p.Plan(request, testNode)
		got := fmt.Sprint(err)
		if err == nil {
			got = "got " + strings.Join(plan.Egress.SecretFiles(), " ")
		}
		if !strings.Contains(got, c.want) || p.Credentials[0].File != c.file {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestAnOfferThatCouldMixTenantsUpIsAMistake(t *testing.T) {
	for _, c := range [][3]string{
		{"/s/{namespace}.a", "/s/{namespace}.{key}", "<nil>"},
		{"/s/a.{namespace}", "/s/b.{key}", "<nil>"},
		{"/s/{key}", "/s/{key}", "<nil>"},
		{"/s/{namespace}", "/s/{key}", "could be another's"},
		{"/s/{namespace}.{key}", "/s/a.{namespace}", "could be another's"},
		{"/s/a", "/s/{namespace}-{key}", "on each side"},
		{"/s/a", "/s/a{key}", "on each side"},
		{"/s/a", "/s/{namepsace}", `the nearest is "{namespace}"`},
		{"/s/a", "/{namespace}/a", "a folder of their own"},
	} {
		_, err := ParseConfig("config.toml", []byte(offering("agent", c[0])+offering("debug", c[1])), testNode)
		if !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

func TestTheFolderOfOfferedKeysIsSecretDespiteAMistake(t *testing.T) {
	config := loadText(t, offering("default", "/a/b/key.{namespace}"), offering("agent", "/c/x-{key}/y"),
		offering("debug", "/{key}"))
	got := config.SecretFiles()
	if !slices.Contains(got, "/a/b") || !slices.Contains(got, "/c") || slices.Contains(got, "/") {
		t.Errorf("got %q", got)
	}
}

func TestAClashOfOffersStopsBothSides(t *testing.T) {
	const exception = "exceptions.default.'image:a' = [{ credentials = [{ env = 'K', file = '/s/{container}', " +
		"hosts = ['a.example'] }] }]"
	config := loadText(t, exception, offering("agent", "/s/{namespace}"), offering("debug", "/t/{key}"))
	for _, c := range []struct {
		image, profile string
		isStopped      bool
	}{{"a", "default", true}, {"b", "agent", true}, {"b", "default", false}, {"b", "debug", false}} {
		_, err := config.ProfileFor(Caller{Kind: DockerCaller, Image: c.image}, c.profile)
		if strings.Contains(fmt.Sprint(err), "could be another's") != c.isStopped {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAKeyThatAnotherOfferSpellsOutCannotBeChosen(t *testing.T) {
	config := parse(t, offering("default", "/s/{namespace}/{key}")+offering("agent", "/s/{namespace}/admin")+
		offering("debug", "/t/{namespace}/main"))
	for _, c := range [][3]string{
		{"default", "admin", "another use for /s/acme/admin"}, {"default", "main", "<nil>"}, {"agent", "", "<nil>"},
	} {
		p, _ := config.ProfileFor(Caller{Kind: PodCaller, Namespace: "acme"}, c[0])
		request := ordinaryRequest()
		request.Spec.Annotations = map[string]string{keyAnnotation: c[1]}
		if _, err := p.Plan(request, testNode); !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}
