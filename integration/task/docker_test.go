package task

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The starter config makes the built-in profiles selectable, and so gives each a runtime's name.
var dockerd = sync.OnceValue(func() error {
	if _, err := rig.StartDocker(); err != nil {
		return err
	}
	return rig.ImportImage(fixture.Root, rig.Image)
})

// dockerRun returns the container's name. The options are split at spaces.
func dockerRun(t *testing.T, options string, command ...string) (string, rig.Result) {
	t.Helper()
	check.NoError(t, dockerd())
	name := check.UniqueName("docker")
	t.Cleanup(func() { rig.Run("docker", "rm", "--force", name) })
	return name, rig.Run("docker", slices.Concat([]string{"run", "--name", name}, strings.Fields(options), []string{rig.Image}, command)...)
}

func TestDockerGivesEachHogItsVerdict(t *testing.T) {
	check.NoError(t, dockerd())
	check.NodeConfig(t, "default_profile = 'tight'\nselectable = ['agent']"+check.HogProfile)
	neighbour, started := dockerRun(t, "--detach --runtime hardened-agent", "sleep", "3000")
	check.OK(t, started)
	check.Rounds(t, neighbour, func(t *testing.T) {
		try := func(hog check.Hog) {
			name, result := dockerRun(t, "--runtime hardened", hog.Command...)
			hog.Check(t, name, result.Stdout+"\n"+result.Stderr)
		}
		var sleeper sync.WaitGroup
		sleeper.Go(func() { try(check.Hogs[0]) })
		for _, hog := range check.Hogs[1:] {
			try(hog)
		}
		sleeper.Wait()
	})
}

func TestDockerRunsEachBuiltInProfile(t *testing.T) {
	for _, profile := range []string{"learn", "agent", "compile", "judge", "adversarial", "red", "black", "gray", "white"} {
		name, result := dockerRun(t, "--user nobody --runtime hardened-"+profile, "echo", "ran")
		check.Prints(t, result, "ran")
		check.Equal(t, "profile", check.Verdict(t, name, record.Exited).Profile, profile)
	}
}

func TestDockersLogHasOnlyFilteredOutput(t *testing.T) {
	name, result := dockerRun(t, "--detach --init --runtime hardened-black", "sh", "-c", `printf '\033[2Jsk-0123456789abcdefghij\n' >&2; sleep 20`)
	check.OK(t, result)
	check.Eventually(t, "[redacted]", func() string { return rig.Run("docker", "logs", name).Stderr })
	check.Equal(t, "log", rig.Run("docker", "logs", name).Stderr, "[redacted]")
	cat := exec.Command("docker", "exec", "--interactive", name, "cat")
	cat.Stdin = strings.NewReader("in \x1b[1mand out")
	check.Prints(t, rig.RunCmd(cat), "in and out")
}

func TestDockerExitCodesUnderAListOfPrograms(t *testing.T) {
	check.NoError(t, dockerd())
	check.NodeConfig(t, "profiles.default.programs = ['/bin/sh']")
	for program, code := range map[string]int{"true": 0, "probe": 126, "missing": 127, "/bin/missing": 127} {
		_, result := dockerRun(t, "--user nobody --runtime hardened", program)
		check.Equal(t, program, result.Code, code)
	}
	name, _ := dockerRun(t, "--detach --tty --runtime hardened", "sleep", "600")
	check.Prints(t, rig.Run("docker", "exec", "--tty", name, "echo", "ran"), "ran")
	check.Equal(t, "an exec's exit code", rig.Run("docker", "exec", name, "probe").Code, 126)
}
