package runtime

import (
	"crypto/rand"
	"errors"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"hardened/runtime/internal/bundle"
	"hardened/runtime/internal/host"
	"hardened/runtime/internal/libct"
	"path/filepath"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// ExecOptions describe a further process in a container.
type ExecOptions struct {
	ProcessOptions
	// SubCgroups places it in existing cgroups below the container's, by controller. The empty key means all.
	SubCgroups map[string]string
	// IgnorePaused lets it wait for a paused container to be resumed.
	IgnorePaused bool
}

// FirstProcess returns the process that the container's bundle describes, as a template for Exec.
func (c *Container) FirstProcess() (*specs.Process, error) {
	state, err := c.State()
	if err != nil {
		return nil, err
	}
	spec, err := bundle.Load(state.Bundle)
	if err != nil {
		return nil, err
	}
	return spec.Process, nil
}

// Exec runs a process under the container's terms. Unless it is detached, Exec returns
// its exit code. If policy refuses, the error is a [policy.Refusal].
func (c *Container) Exec(process *specs.Process, options ExecOptions) (int, error) {
	child, err := c.exec(process, options)
	if err != nil {
		return 0, err
	}
	defer child.close()
	return child.wait()
}

func (c *Container) exec(process *specs.Process, options ExecOptions) (*child, error) {
	host.ExpectExec()
	status, err := c.inner.Status()
	switch {
	case err != nil:
		return nil, err
	case status == libcontainer.Stopped:
		return nil, errors.New("cannot exec in a stopped container")
	case status == libcontainer.Paused && !options.IgnorePaused:
		return nil, errors.New("cannot exec in a paused container (use --ignore-paused to override)")
	case c.savedErr != nil:
		return nil, c.savedErr
	}
	planned, how, err := c.planExec(process, options, status == libcontainer.Created)
	if err != nil {
		return nil, err
	}
	spawn := c.spawn
	if c.usesGvisor() {
		spawn = c.spawnVisitor
	}
	child, err := spawn(planned, options.ProcessOptions, how)
	for _, ruleset := range how.rulesets {
		_ = ruleset.Close()
	}
	if err != nil {
		c.withdraw(how.ticket)
		return nil, err
	}
	if err := errors.Join(c.relayOutput(child), child.writePidFile(options.PidFile)); err != nil {
		child.abort()
		return nil, err
	}
	return child, nil
}

// decide has policy decide on a further process, and completes the request for its clearance. The program is empty if it is yet to be looked up.
func (c *Container) decide(process *specs.Process, inherited []policy.Descriptor, node policy.Node, isEarly bool, request *monitorapi.Request) (planned *specs.Process, program string, err error) {
	config, terms := c.inner.Config(), c.saved.Terms
	request.Program = process.Args[0]
	planned, request.Changes, err = terms.Exec(libct.Inherit(*process, &config), inherited, node)
	if err == nil && isEarly {
		err = terms.CheckEarlyExec()
	}
	if err == nil && terms.Task.HasAllowlist() {
		err = c.inside(func() (err error) {
			request.Scope, program, err = c.saved.vet(planned, true)
			return err
		})
	}
	if err != nil {
		request.Operation = monitorapi.RefuseExec
		recordRefusal(*request, "an exec", err)
	}
	return planned, program, err
}

// planExec has policy decide on a process, and the monitor clear it.
func (c *Container) planExec(process *specs.Process, options ExecOptions, isEarly bool) (planned *specs.Process, how launch, err error) {
	if err := bundle.CheckProcess(process); err != nil {
		return nil, how, err
	}
	inherited, inheritedErr := options.inherited(process)
	node, err := host.Node()
	if err = errors.Join(inheritedErr, err); err != nil {
		return nil, how, err
	}
	terms, request := c.saved.Terms, c.request(monitorapi.Exec)
	how = launch{inner: c.inner, subCgroups: options.SubCgroups}
	if planned, how.program, err = c.decide(process, inherited, node, isEarly, &request); err != nil {
		return nil, how, err
	}
	if terms.Task.HasAllowlist() || terms.Limits.ExecMS > 0 {
		request.Ticket = rand.Text()
		how.ticket = request.Ticket
		if how.inner, err = c.withTicket(request.Ticket); err != nil {
			return nil, how, err
		}
	}
	response, err := requestAdmission(request)
	if err != nil || !terms.Task.HasAllowlist() {
		return planned, how, err
	}
	defer response.Files.Close()
	if how.rulesets, err = layers(response.Files, request.Scope); err == nil {
		response.Files.Take(monitorapi.RulesetFile(""))
		response.Files.Take(monitorapi.RulesetFile(request.Scope))
	}
	return planned, how, err
}

// withTicket returns a copy of libcontainer's handle, whose next listener tells the monitor which exec it is for.
func (c *Container) withTicket(ticket string) (*libcontainer.Container, error) {
	inner, err := libcontainer.Load(filepath.Split(c.dir))
	if err == nil {
		inner.Config().Seccomp.ListenerMetadata += "/" + ticket
	}
	return inner, err
}

// withdraw frees the ticket of an exec that failed, which may have been before its listener could use the ticket up.
func (c *Container) withdraw(ticket string) {
	if ticket != "" {
		request := c.request(monitorapi.Withdraw)
		request.Ticket = ticket
		_, _ = monitorapi.Call(request) // else it expires
	}
}
