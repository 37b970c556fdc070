package install

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/environ"
	"hardened/policy"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// stepVariable names the program with which dockerd's own BuildKit runs each step.
	stepVariable         = "DOCKER_BUILDKIT_RUNC_COMMAND"
	leastDockerForBuilds = 25
	buildsDropIn         = "/etc/systemd/system/docker.service.d/hardened-builds.conf"
	restartDocker        = "systemctl daemon-reload && systemctl restart docker"
)

// stepScript runs the steps of an engine's builds. Its path is the same for any profile, so another needs no restart.
func (o Options) stepScript() string { return filepath.Join(o.root+wrapperDir, o.Engine+"-builds") }

func (o Options) buildsProfile() string {
	return cmp.Or(o.Builds, wrappedFlag(o.stepScript(), "--profile"))
}

// StepProfile returns a profile as the steps of builds get it, or why they cannot. No name means the default one.
func StepProfile(config *policy.Config, name string) (*policy.Profile, error) {
	profile, err := config.ChooseFor(policy.Caller{Kind: policy.BuildCaller}, name, nil)
	if err != nil {
		return nil, err
	}
	return profile, profile.CheckBuildStep()
}

// stepHandlers returns the handler for an engine's builds, if they are to be covered or were before.
func (o Options) stepHandlers(shared []string) ([]handler, error) {
	profile := o.buildsProfile()
	switch {
	case profile == "" && o.Engine == BuildKit:
		return nil, errors.New("name the profile for its steps, as in: hardened install buildkit --builds default")
	case profile == "":
		return nil, nil
	case o.Engine != "docker" && o.Engine != BuildKit:
		return nil, fmt.Errorf("%s runs no builds; --builds is for docker and buildkit", o.Engine)
	}
	if config := wrappedFlag(o.stepScript(), "--config"); o.Builds == "" && shared == nil && config != "" {
		shared = []string{"--config", config} // the profile that is kept is one of that config's
	}
	flags := slices.Concat(shared, []string{"--profile", profile})
	return []handler{{filepath.Base(o.stepScript()), o.Program, flags}}, nil
}

func (o Options) dropIn() string {
	const format = "# hardened install wrote this, and hardened uninstall removes it.\n[Service]\nEnvironment=%s=%s\n"
	return fmt.Sprintf(format, stepVariable, o.stepScript())
}

func (o Options) hasDropIn() bool {
	content, _ := os.ReadFile(o.root + buildsDropIn)
	return string(content) == o.dropIn()
}

// coverDockersBuilds plans the script, and the variable that names it in Docker's unit.
func (outcome *Outcome) coverDockersBuilds(o Options, handlers []handler) error {
	if major := dockerMajor(); major != 0 && major < leastDockerForBuilds {
		return fmt.Errorf("the BuildKit of Docker %d can only run runc; --builds needs Docker %d or later",
			major, leastDockerForBuilds)
	}
	outcome.wrap(o, handlers)
	if o.hasDropIn() {
		return nil
	}
	outcome.backUpDropIn(o)
	outcome.add(Edit{Path: o.root + buildsDropIn, Content: o.dropIn(), mode: 0o644})
	if o.unitWords("docker") == nil {
		const format = "There is no docker.service, so start dockerd with %s=%s in its environment."
		outcome.Notes = append(outcome.Notes, fmt.Sprintf(format, stepVariable, o.stepScript()))
	}
	outcome.addNext("To cover builds, run: " + restartDocker)
	return nil
}

// backUpDropIn keeps one that the operator has edited, under a name that systemd does not read.
func (outcome *Outcome) backUpDropIn(o Options) {
	path := o.root + buildsDropIn
	if content, err := os.ReadFile(path); err == nil && !o.hasDropIn() {
		outcome.add(Edit{Path: path + previousSuffix, Content: string(content), mode: 0o600})
		outcome.Notes = append(outcome.Notes, path+" had been edited, and is kept as "+path+previousSuffix+".")
	}
}

// usualBuildsNeedScript reports whether another config was named than that of an engine whose builds are covered.
func (o Options) usualBuildsNeedScript() bool {
	if o.EngineConfig == "" || o.Engine != "docker" && o.Engine != BuildKit {
		return false
	}
	usual := o
	usual.EngineConfig = ""
	s, err := usual.open()
	if err == nil && s.files()[0].path == o.EngineConfig {
		return false
	}
	if o.Engine == BuildKit {
		return err != nil || o.isUsedBy(joined(s.files()))
	}
	_, err = os.Lstat(o.root + buildsDropIn)
	return err == nil
}

// uncoverBuilds plans the removal of what only builds use.
func (outcome *Outcome) uncoverBuilds(o Options) {
	if o.usualBuildsNeedScript() {
		const format = "The builds of the usual %s stay covered. To end that, run: hardened uninstall %[1]s --builds"
		outcome.Notes = append(outcome.Notes, fmt.Sprintf(format, o.Engine))
		return
	}
	if _, err := os.Lstat(o.root + buildsDropIn); err == nil && o.Engine == "docker" {
		outcome.backUpDropIn(o)
		outcome.add(Edit{Path: o.root + buildsDropIn, Remove: true})
		outcome.addNext("Builds fail until you run: " + restartDocker)
	}
	if isOurWrapper(o, o.stepScript()) {
		outcome.add(Edit{Path: o.stepScript(), Remove: true})
	}
}

// Coverage says how an engine runs the steps of its builds.
type Coverage struct {
	// IsCovered means that hardened runs them, under Profile, which is empty for the default one.
	IsCovered bool
	Profile   string
	// Gap is why they are not covered, or why they will fail. It is nil if all is well.
	Gap *Warning
}

// coverageBy is that of an engine that runs its steps with some program.
func (o Options) coverageBy(program string) Coverage {
	switch {
	case o.isOurProgram(program):
		return Coverage{IsCovered: true}
	case isOurWrapper(o, program):
		return Coverage{IsCovered: true, Profile: wrappedFlag(program, "--profile")}
	case program == o.stepScript():
		return uncovered("every step fails, since "+program+" is gone", o.coverRemedy()+", or restart the engine")
	case program == "":
		program = "runc"
	}
	return uncovered("BuildKit runs each RUN with "+program+" and no floor", o.coverRemedy())
}

func (o Options) coverRemedy() string {
	return "run: hardened install " + o.Engine + " --builds PROFILE"
}

func uncovered(problem, remedy string) Coverage { return Coverage{Gap: &Warning{problem, remedy}} }

// DockersBuilds goes by the dockerd that runs, or else by its unit.
func DockersBuilds(o Options) Coverage {
	var program string
	process := o.runningProcess("dockerd", "/run/docker.pid")
	if process != "" {
		variables, _ := os.ReadFile(filepath.Join(process, "environ"))
		program = environ.Get(strings.Split(string(variables), "\x00"), stepVariable)
	} else if o.hasDropIn() {
		program = o.stepScript()
	}
	coverage := o.coverageBy(program)
	switch major := dockerMajor(); {
	case major != 0 && major < leastDockerForBuilds:
		coverage = o.coverageBy("")
		coverage.Gap.Remedy = fmt.Sprintf("upgrade to Docker %d and %s", leastDockerForBuilds, coverage.Gap.Remedy)
	case !coverage.IsCovered && program != o.stepScript() && o.hasDropIn():
		coverage.Gap.Problem += ": the running dockerd lacks our " + stepVariable
		coverage.Gap.Remedy = "run: " + restartDocker
	}
	return coverage
}
