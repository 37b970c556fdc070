package doctor

import (
	"hardened/internal/isolation"
	"hardened/internal/node/runsc"
	"hardened/policy"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

func needsRunsc(profile *policy.Profile) bool {
	return isolation.Of(profile.Isolation).Program == runsc.Program
}

// gvisorChecks are none unless a container could get a profile that needs runsc.
func gvisorChecks(config *policy.Config) []Check {
	const name = "gVisor"
	var affected []string
	for _, selectable := range config.Selectable() {
		if profile, ok := config.Profile(selectable); ok && needsRunsc(profile) {
			affected = append(affected, selectable)
		}
	}
	standard, err := config.Choose("", nil)
	isStandard := err == nil && needsRunsc(standard)
	if isStandard && !slices.Contains(affected, standard.Name) {
		affected = append(affected, standard.Name)
	}
	if len(affected) == 0 {
		return nil
	}
	program, err := runsc.Find()
	if err == nil {
		return []Check{checkRunsc(name, program)}
	}
	detail := err.Error() + ", so every container of " + strings.Join(affected, ", ") + " is refused"
	check := failed(name, detail, runsc.Remedy)
	if !isStandard {
		check.Status = Warning
	}
	return []Check{check}
}

// The sockets of the first of these releases have the flaw below, and those of the second do not.
const flawedRunsc, soundRunsc = "20221219", "20240729"

func checkRunsc(name, program string) Check {
	output, err := exec.Command(program, "--version").Output()
	if err != nil {
		return failed(name, program+" does not run: "+err.Error(), runsc.Remedy)
	}
	version, _, _ := strings.Cut(string(output), "\n")
	if release := regexp.MustCompile(`20\d{6}`).FindString(version); release != "" && release <= flawedRunsc {
		return Check{
			name, Warning,
			version + " fails a blocking read or write of a socket with EAGAIN, " +
				"which breaks clients such as BusyBox's wget",
			"put release " + soundRunsc + " or later, such as Debian 13's, in /usr/local/bin",
		}
	}
	return passed(name, version)
}
