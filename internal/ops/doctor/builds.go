package doctor

import (
	"fmt"
	"hardened/internal/ops/install"
	"hardened/policy"
)

// dockerBuildCheck warns even if nobody builds on this node, since that cannot be known.
func dockerBuildCheck(options install.Options) Check {
	coverage := install.DockersBuilds(options)
	check := checkCoverage("docker build", coverage, options.Policy)
	switch name := install.DockersDefault(options); {
	case name == "" && check.Remedy == "":
		check.Detail += ", but not with DOCKER_BUILDKIT=0, whose steps get Docker's default runtime"
	case name != "" && !coverage.IsCovered:
		check.Detail += ", though the default runtime is " + name
		check.Remedy += "; or build with DOCKER_BUILDKIT=0, whose steps get the default runtime"
	}
	return check
}

func checkCoverage(name string, coverage install.Coverage, config *policy.Config) Check {
	if gap := coverage.Gap; gap != nil {
		return Check{name, Warning, gap.Problem, gap.Remedy}
	}
	profile, err := install.StepProfile(config, coverage.Profile)
	if err != nil {
		return Check{name, Warning, "every RUN fails: " + err.Error(), "mend that, or install --builds with another"}
	}
	return passed(name, "each RUN has the floor, under the profile "+profile.Name)
}

// foreignBuildChecks are for the builders that buildx starts in containers, as many CI systems have it do.
func foreignBuildChecks() []Check {
	count := install.ForeignBuildKits()
	if count == 0 {
		return nil
	}
	return []Check{{
		"other builders", Warning,
		fmt.Sprintf("a buildkitd in a container or without root runs each RUN with no floor; %d found", count),
		"build with Docker's own builder: docker buildx use default",
	}}
}
