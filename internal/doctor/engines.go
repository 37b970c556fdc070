package doctor

import (
	"context"
	"encoding/json"
	"hardened/internal/install"
	"hardened/internal/layout"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var engineDaemons = map[string]string{"docker": "dockerd", "containerd": "containerd"}

// engineChecks only warn: the runtime can be registered in ways that install does not know, or used with no engine.
func engineChecks(program, configFile string, profiles []string) []Check {
	if configFile != "" {
		configFile, _ = filepath.Abs(configFile)
	}
	var checks []Check
	for _, engine := range install.Engines() {
		if _, err := exec.LookPath(engineDaemons[engine]); err == nil {
			checks = append(checks, checkEngine(install.Options{Engine: engine, Program: program, Config: configFile, Profiles: profiles, DryRun: true}))
		}
	}
	// Docker brings a containerd, which needs nothing from us.
	if _, err := exec.LookPath("kubelet"); err != nil && len(checks) > 1 {
		checks = slices.DeleteFunc(checks, func(c Check) bool { return c.Name == "containerd" && c.Status != OK })
	}
	if len(checks) == 0 {
		return []Check{{"engine", Warning, "neither dockerd nor containerd is on PATH", "install one, and then run: hardened install docker|containerd"}}
	}
	return checks
}

func checkEngine(options install.Options) Check {
	outcome, err := install.Install(options)
	if err != nil {
		return Check{options.Engine, Warning, err.Error(), "mend that, and then run: hardened install " + options.Engine}
	}
	if slices.ContainsFunc(outcome.Edits, func(e install.Edit) bool { return e.Path != layout.ConfigFile }) {
		return Check{options.Engine, Warning, "its config lacks this program, or a selectable profile", "run: hardened install " + options.Engine}
	}
	if options.Engine == "docker" {
		if missing := unknownToDocker(outcome.Runtimes); len(missing) > 0 {
			return Check{options.Engine, Warning, "the running dockerd does not know " + strings.Join(missing, ", "), "run: systemctl reload docker"}
		}
	}
	return passed(options.Engine, "its config has "+strings.Join(outcome.Runtimes, ", "))
}

// unknownToDocker returns nothing if the node's dockerd cannot be asked.
func unknownToDocker(runtimes []string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	var known map[string]any
	output, err := exec.CommandContext(ctx, "docker", "--host", "unix:///run/docker.sock", "info", "--format", "{{json .Runtimes}}").Output()
	if err != nil || json.Unmarshal(output, &known) != nil || known == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(runtimes), func(name string) bool { return known[name] != nil })
}
