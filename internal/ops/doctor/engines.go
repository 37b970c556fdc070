package doctor

import (
	"context"
	"encoding/json"
	"hardened/internal/layout"
	"hardened/internal/ops/install"
	"hardened/policy"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// engineChecks only warn: the runtime can be registered in ways that install does not know, or used with no engine.
func engineChecks(program, configFile string, config *policy.Config) []Check {
	if configFile != "" {
		configFile, _ = filepath.Abs(configFile)
	}
	var present []install.Options
	for _, engine := range install.Targets() {
		options := install.Options{
			Engine: engine, Program: program, Config: configFile, Policy: config, Profiles: config.Selectable(),
			DryRun: true,
		}
		if install.IsPresent(options) {
			present = append(present, options)
		}
	}
	// Docker brings a containerd, which needs nothing from us.
	if _, err := exec.LookPath("kubelet"); err != nil && len(present) > 1 {
		isUnused := func(o install.Options) bool { return o.Engine == "containerd" && !install.IsRegistered(o) }
		present = slices.DeleteFunc(present, isUnused)
	}
	if len(present) == 0 {
		remedy := "install one, and then run: hardened install " + strings.Join(install.Targets(), "|")
		return []Check{{"engine", Warning, "none of dockerd, containerd, k3s, rke2 and buildkitd is on PATH", remedy}}
	}
	var checks []Check
	for _, options := range present {
		switch options.Engine {
		case install.BuildKit:
			checks = append(checks, checkCoverage(options.Engine, install.BuildKitsBuilds(options), config))
		case "docker":
			checks = append(checks, checkEngine(options), dockerBuildCheck(options))
		default:
			checks = append(checks, checkEngine(options))
		}
	}
	return append(checks, foreignBuildChecks()...)
}

func checkEngine(options install.Options) Check {
	warn := func(detail, remedy string) Check { return Check{options.Engine, Warning, detail, remedy} }
	remedy := "run: hardened install " + options.Engine
	outcome, err := install.Install(options)
	switch {
	case err != nil:
		return warn(err.Error(), "mend that, and then "+remedy)
	case slices.ContainsFunc(outcome.Edits, func(e install.Edit) bool { return e.Path != layout.ConfigFile }):
		const detail = "the config that it loads lacks this program or a selectable profile, or has an outdated handler"
		return warn(detail, remedy)
	case len(outcome.Warnings) > 0:
		return warn(outcome.Warnings[0].Problem, outcome.Warnings[0].Remedy)
	case options.Engine == "docker":
		if missing := strings.Join(unknownToDocker(outcome.Runtimes), ", "); missing != "" {
			return warn("the running dockerd does not know "+missing, "run: systemctl reload docker")
		}
	}
	return passed(options.Engine, "its config has "+strings.Join(outcome.Runtimes, ", "))
}

// unknownToDocker returns nothing if the node's dockerd cannot be asked.
func unknownToDocker(runtimes []string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	var known map[string]any
	output, err := exec.CommandContext(ctx, "docker",
		"--host", "unix:///run/docker.sock", "info", "--format", "{{json .Runtimes}}").Output()
	if err != nil || json.Unmarshal(output, &known) != nil || known == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(runtimes), func(name string) bool { return known[name] != nil })
}
