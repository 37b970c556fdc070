package doctor

import (
	"hardened/policy"
	"strings"
	"testing"
)

func TestAMistakeInOneProfileDoesNotMakeTheNodeUnready(t *testing.T) {
	if err := Verdict(configChecks(nil)); err != nil {
		t.Errorf("with no mistake: %v", err)
	}
	checks := configChecks([]policy.Mistake{{Problem: "a typo", Profiles: []string{"unused"}}})
	if err := Verdict(checks); err == nil || !strings.Contains(err.Error(), "the config has a mistake") {
		t.Errorf("with a mistake: %v", err)
	}
	checks = append(checks, failed("egress", "", ""))
	if err := Verdict(checks); err == nil || !strings.Contains(err.Error(), "not ready") {
		t.Errorf("with a layer missing too: %v", err)
	}
}
