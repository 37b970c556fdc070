package policy

import (
	"strings"
	"testing"
)

func TestTheMostSpecificNamespaceKeyApplies(t *testing.T) {
	config := parse(t, `[namespaces]
		"*".default_profile = "judge"
		"team-*".default_profile = "agent"
		"*-prod".default_profile = "black"
		"team-*-ci".default_profile = "compile"
		team-a-ci.default_profile = "debug"`)
	for namespace, want := range map[string]string{
		"": "default", "other": "judge", "team-a": "agent", "team-b-ci": "compile", "team-a-ci": "debug",
		"team-prod": "black",
	} {
		annotations := map[string]string{namespaceAnnotation: namespace}
		if profile, err := config.Choose("", annotations); err != nil || profile.Name != want {
			t.Errorf("%q gets %v and %v, want %s", namespace, profile, err, want)
		}
		if err := config.RefuseClaimedNamespace(annotations); (err != nil) != (namespace != "") {
			t.Errorf("a claim to %q gives %v", namespace, err)
		}
	}
}

func TestAKeyThatFitsNoNamespaceIsAMistakeAndStopsNothing(t *testing.T) {
	for _, key := range []string{"", "team_a", "team-?", "team-[ab]", "-a", "a-", "a.b", strings.Repeat("a", 64)} {
		config := load(t, filesOf(`namespaces."`+key+`".default_profile = "judge"`))
		mistakes := config.Mistakes()
		if len(mistakes) != 1 || !strings.HasPrefix(mistakes[0].Effect(), "no container is refused") {
			t.Errorf("%q gives %v", key, mistakes)
		}
		profile, err := config.Choose("", map[string]string{namespaceAnnotation: "team-a"})
		if err != nil || profile.Name != "default" {
			t.Errorf("%q gives team-a %v and %v", key, profile, err)
		}
		if _, err := config.Choose("", map[string]string{namespaceAnnotation: key}); err != nil {
			t.Errorf("%q: %v", key, err)
		}
	}
}
