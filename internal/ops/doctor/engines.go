package doctor

import (
	"context"
	"encoding/json"
	"hardened/internal/layout"
	"hardened/internal/ops/install"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// engineChecks only warn: the runtime can be registered in ways that install does not know, or used with no engine.
func engineChecks(program, configFile string, profiles []string) []Check {
	if configFile != "" {
		configFile, _ = filepath.Abs(configFile)
	}
	var present []install.Options
	for _, engine := range install.Engines() {
		options := install.Options{
			Engine: engine, Program: program, Config: configFile, Profiles: profiles, DryRun: true,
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
		remedy := "install one, and then run: hardened install " + strings.Join(install.Engines(), "|")
		return []Check{{"engine", Warning, "none of dockerd, containerd, k3s and rke2 is on PATH", remedy}}
	}
	var checks []Check
	for _, options := range present {
		checks = append(checks, checkEngine(options))
		if options.Engine == "docker" {
			checks = append(checks, buildChecks(options)...)
		}
	}
	return checks
}

// buildChecks are for the operator who has made the runtime Docker's default, and so expects it everywhere.
func buildChecks(options install.Options) []Check {
	name := install.DockersDefault(options)
	if name == "" {
		return nil
	}
	return []Check{{
		"docker build", Warning, "BuildKit runs each RUN with runc and no floor, though the default runtime is " + name,
		"build what you do not trust with DOCKER_BUILDKIT=0, whose steps get the default runtime",
	}}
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
