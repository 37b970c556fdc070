package doctor

import (
	"hardened/internal/runsc"
	"hardened/policy"
	"slices"
	"strings"
)

// gvisorChecks are none unless a container could get a profile that needs runsc.
func gvisorChecks(config *policy.Config) []Check {
	const name = "gVisor"
	var needy []string
	for _, selectable := range config.Selectable() {
		if profile, ok := config.Profile(selectable); ok && profile.UsesGvisor() {
			needy = append(needy, selectable)
		}
	}
	standard, err := config.Choose("", nil)
	isStandard := err == nil && standard.UsesGvisor()
	if isStandard && !slices.Contains(needy, standard.Name) {
		needy = append(needy, standard.Name)
	}
	if len(needy) == 0 {
		return nil
	}
	program, err := runsc.Find()
	if err == nil {
		return []Check{passed(name, program+" is there for "+strings.Join(needy, ", "))}
	}
	check := failed(name, err.Error()+", so every container of "+strings.Join(needy, ", ")+" is refused", runsc.Remedy)
	if !isStandard {
		check.Status = Warning
	}
	return []Check{check}
}
