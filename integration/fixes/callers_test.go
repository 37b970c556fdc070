package fixes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/policy"
	"hardened/sandbox/client"
	"slices"
	"strings"
	"testing"
)

// job is a row as one caller runs it, under a profile of its own.
type job struct {
	row
	name string
	// asks are what a fix has added to the request.
	asks []string
}

// attempt is how a job, or one command of it, went.
type attempt struct {
	// container is empty if the sandbox service refused before it made one.
	container string
	output    string
	isOK      bool
	// told is what the sandbox service told its caller. Docker's callers must ask `hardened why`.
	told []finding
}

// caller is a way to run jobs.
type caller interface {
	kind() policy.CallerKind
	expects(row) expectation
	// run runs the job's command as a new container.
	run(*testing.T, job) attempt
	// start makes a container that waits for commands.
	start(*testing.T, job) (container string)
	exec(t *testing.T, j job, container string) attempt
}

var callers = []caller{docker{}, sandbox{}, pod{}}

func hardened(args ...string) rig.Result { return rig.Run(rig.Hardened, args...) }

type docker struct{}

func (docker) kind() policy.CallerKind   { return policy.DockerCaller }
func (docker) expects(r row) expectation { return r.docker }

func (docker) create(j job, more ...string) (name string, _ rig.Result) {
	name = check.UniqueName("fix")
	args := []string{"run", "--name", name, "--runtime", "hardened-" + j.name}
	if !j.isOnline {
		args = append(args, "--network", "none") // a bridge takes half of a container's time
	}
	args = slices.Concat(args, strings.Fields(j.flags), strings.Fields(strings.Join(j.asks, " ")), more)
	return name, rig.Run("docker", args...)
}

func (d docker) run(t *testing.T, j job) attempt {
	name, result := d.create(j, append([]string{rig.Image}, j.args()...)...)
	return awaitEnd(t, name, result)
}

func awaitEnd(t *testing.T, container string, result rig.Result) attempt {
	eventually(t, func() error {
		if report, err := rig.Why(container); err != nil || report.Verdict == record.Running {
			return errors.Join(errors.New("it has no verdict: "+result.String()), err)
		}
		return nil
	})
	return attemptOf(container, result)
}

func (d docker) start(t *testing.T, j job) string {
	name, result := d.create(j, "--detach", rig.Image, "sleep", "600")
	t.Cleanup(func() { rig.Run("docker", "rm", "--force", name) })
	check.OK(t, result)
	return name
}

func (docker) exec(_ *testing.T, j job, container string) attempt {
	return attemptOf(container, rig.Run("docker", append([]string{"exec", container}, j.args()...)...))
}

func attemptOf(container string, result rig.Result) attempt {
	return attempt{container: container, output: result.String(), isOK: result.Code == 0 && endsOK(result.Stdout)}
}

func endsOK(output string) bool { return strings.HasSuffix(strings.TrimSpace(output), "ok") }

type sandbox struct{}

func (sandbox) kind() policy.CallerKind   { return policy.SandboxCaller }
func (sandbox) expects(r row) expectation { return r.sandbox }

func (sandbox) confinement(t *testing.T, j job) client.Confinement {
	asked := j.asked
	asked.Profile = j.name
	check.NoError(t, json.Unmarshal([]byte("{"+strings.Join(j.asks, ",")+"}"), &asked))
	return asked
}

func (s sandbox) run(t *testing.T, j job) attempt {
	request := client.RunRequest{Confinement: s.confinement(t, j), Command: j.args()}
	if j.language != "" {
		request = client.RunRequest{Confinement: request.Confinement, Language: j.name, Source: j.script}
	}
	return s.attempt(sandboxes.Run(t.Context(), request, client.Progress{}))
}

func (s sandbox) start(t *testing.T, j job) string {
	id := check.Must(sandboxes.Create(t.Context(), s.confinement(t, j)))(t).ID
	t.Cleanup(func() { _ = sandboxes.Destroy(context.Background(), id) })
	return id
}

func (s sandbox) exec(t *testing.T, j job, container string) attempt {
	request := client.ExecRequest{Command: j.args(), Env: j.env}
	a := s.attempt(sandboxes.Exec(t.Context(), container, request, client.Progress{}))
	a.container = container
	return a
}

func (sandbox) attempt(result client.Result, err error) attempt {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		told := finding{code: refusal.Code, fix: refusal.Fix, words: refusal.Message}
		return attempt{output: refusal.Message, told: []finding{told}}
	}
	x := result.Execution
	return attempt{
		container: x.AuditID,
		output:    fmt.Sprintf("%s\nstdout: %s\nstderr: %s\nerror: %v", x.Reason, x.Stdout, x.Stderr, err),
		isOK:      result.Outcome == client.Accepted && endsOK(x.Stdout),
		told:      findingsOf(record.Report{Reason: x.Reason, Cause: x.Cause, Fix: x.Fix, Denials: x.Denials}),
	}
}
