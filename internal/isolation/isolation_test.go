package isolation

import (
	"hardened/internal/testutil/sources"
	"regexp"
	"strings"
	"testing"
)

func TestAKindHasEachFeatureOrAReason(t *testing.T) {
	for _, kind := range kinds {
		for feature := range featureCount {
			if has, why := kind.Has(feature), kind.WhyNot(feature); has == (why != "") {
				t.Errorf("%s, feature %d: Has is %v, and WhyNot is %q", kind.Name, feature, has, why)
			}
		}
	}
}

func TestAnUnknownNameIsRefusedAndHasNothing(t *testing.T) {
	if _, err := Lookup("kata"); err == nil || !strings.Contains(err.Error(), `"kata"`) {
		t.Errorf("got %v", err)
	}
	for feature := range featureCount {
		if Of("kata").Has(feature) {
			t.Errorf("it has feature %d", feature)
		}
	}
}

func TestTheEmptyNameIsTheHostsKernel(t *testing.T) {
	if kind, err := Lookup(""); err != nil || kind.Name != Namespaces || kind.Has(GuestKernel) {
		t.Errorf("got %q, %v", kind.Name, err)
	}
}

func TestEachKindHasAStateVersionOfItsOwn(t *testing.T) {
	for i, kind := range kinds {
		if kind.StateVersion != i+1 {
			t.Errorf("%s has version %d", kind.Name, kind.StateVersion)
		}
	}
	if LatestStateVersion != len(kinds) {
		t.Errorf("the latest version is %d", LatestStateVersion)
	}
}

func TestTheProductNeverAsksForAName(t *testing.T) {
	byName := regexp.MustCompile(`\.UsesGvisor\b|\bIsolation(Gvisor|Namespaces)\b|isolation\.(Gvisor|Namespaces)\b|` +
		`Isolation\)? [!=]=|switch .*Isolation\)? \{|([!=]=|case) "gvisor"`)
	// These lines declare the released names, and pair a name with its driver.
	declaration := regexp.MustCompile(`^\s*//|^\tIsolation\w+ Isolation = |^func \(p \*Profile\) UsesGvisor|` +
		`^func \(\*Kernel\) Name`)
	const drivers = "runtime/internal/driver/table.go"

	for path, text := range sources.Product(t, "../..") {
		for line := range strings.Lines(text) {
			if path != drivers && byName.MatchString(line) && !declaration.MatchString(line) {
				t.Errorf("%s asks for an isolation by its name, and not for a feature: %s", path, line)
			}
		}
	}
}
