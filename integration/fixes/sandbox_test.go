package fixes

import (
	"errors"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/sandbox/client"
	"testing"
	"time"
)

func TestAShellRunThatTimesOutIsGivenItsLanguagesKey(t *testing.T) {
	t.Cleanup(func() { removeDropIns(t, "*") })
	saveDropIn(t, "a", "[sandbox.languages.shell]\nrun = ['sh', '{source}']\nlimits.wall_time = '200ms'")
	request := client.RunRequest{Language: "shell", Source: "sleep 60"}
	result := check.Must(sandboxes.Run(t.Context(), request, client.Progress{}))(t)
	check.Equal(t, "the hint", result.Hint,
		`for more, set wall_time = "400ms" under [sandbox.languages.shell.limits] in `+dropIns+"/a.toml")

	saveDropIn(t, "b", check.OK(t, hardened("why", "--fix", result.AuditID)))
	result = check.Must(sandboxes.Run(t.Context(), request, client.Progress{}))(t)
	check.Equal(t, "the limit", result.Limits.WallMS, 400)
}

func TestACompilerIsGivenAFixAndTakesIt(t *testing.T) {
	t.Cleanup(func() { removeDropIns(t, "*") })
	saveDropIn(t, "a", `profiles.compile.limits.memory = "64MiB"
		[sandbox.languages.large]
		source = "main"
		compile = ["probe", "allocate", "80"]
		artefacts = ["main"]
		run = ["probe", "sleep", "0"]`)
	request := client.RunRequest{Language: "large", Source: "nothing"}
	result := check.Must(sandboxes.Run(t.Context(), request, client.Progress{}))(t)
	check.Equal(t, "the outcome", result.Outcome, client.CompileError)
	check.Contains(t, result.Hint, "[[exceptions.compile.sandbox]]")

	saveDropIn(t, "b", check.OK(t, hardened("why", "--fix", result.AuditID)))
	result = check.Must(sandboxes.Run(t.Context(), request, client.Progress{}))(t)
	check.Equal(t, "the outcome", result.Outcome, client.Accepted)
}

func TestAWarmSandboxHasTheExceptions(t *testing.T) {
	t.Cleanup(func() { removeDropIns(t, "*") })
	saveDropIn(t, "a", `sandbox = { profiles = ["red"], warm = 1 }
		[[exceptions.red.sandbox]]
		limits.tasks = 77`)
	run := func() client.Result {
		request := client.RunRequest{Confinement: client.Confinement{Profile: "red"}, Command: []string{"true"}}
		return check.Must(sandboxes.Run(t.Context(), request, client.Progress{}))(t)
	}
	check.NoError(t, rig.Await(func() error {
		asked := time.Now()
		result := run()
		check.Equal(t, "tasks", result.Limits.Tasks, 77)
		if check.Must(rig.Why(result.AuditID))(t).Created.After(asked) {
			return errors.New("no sandbox was warm")
		}
		return nil
	}))
}
