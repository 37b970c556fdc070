package runtime

import (
	"crypto/rand"
	"errors"
	"hardened/internal/isolation"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"hardened/runtime/internal/allowlist"
	"hardened/runtime/internal/bundle"
	"hardened/runtime/internal/host"
	"hardened/runtime/internal/idmap"
	"hardened/runtime/internal/libct"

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
	// WantsControl asks for [Child.Control].
	WantsControl bool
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
	plan, err := c.planExec(process, options, status == libcontainer.Created)
	if err != nil {
		return nil, err
	}
	child, err := c.spawnExec(plan, options)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(c.relayOutput(child), child.writePidFile(options.PidFile)); err != nil {
		child.abort()
		return nil, err
	}
	return child, nil
}

// execPlan is a further process that policy allows.
type execPlan struct {
	process *specs.Process
	// program is empty if it is yet to be looked up.
	program string
	// request asks the monitor to admit it.
	request monitorapi.Request
}

func (c *Container) planExec(process *specs.Process, options ExecOptions, isEarly bool) (*execPlan, error) {
	if err := bundle.CheckProcess(process); err != nil {
		return nil, err
	}
	kind := isolation.Of(c.saved.Terms.Profile.Isolation)
	if len(options.SubCgroups) > 0 && !kind.Has(isolation.SubCgroups) {
		return nil, errors.New(kind.WhyNot(isolation.SubCgroups))
	}
	inherited, inheritedErr := options.inherited(process)
	node, err := host.Node()
	if err = errors.Join(inheritedErr, err); err != nil {
		return nil, err
	}
	return c.decideExec(process, inherited, node, isEarly)
}

// decideExec has policy decide on a further process, and records a refusal.
func (c *Container) decideExec(
	process *specs.Process, inherited []policy.Descriptor, node policy.Node, isEarly bool,
) (_ *execPlan, err error) {
	terms := c.saved.Terms
	plan := &execPlan{request: c.request(monitorapi.Exec)}
	plan.request.Program = process.Args[0]
	plan.process, plan.request.Changes, err = terms.Exec(libct.Inherit(*process, c.inner), inherited, node)
	if err == nil && isEarly {
		err = terms.CheckEarlyExec()
	}
	if err == nil && c.saved.MappedRoot != "" {
		err = idmap.CheckExec(terms.Profile, c.inner.Config(), plan.process)
	}
	if err == nil && terms.Task.HasAllowlist() {
		err = c.inMounts(func() (err error) {
			plan.request.Scope, plan.program, err = allowlist.Check(terms, c.saved.Allowlists, plan.process, true)
			return err
		})
	}
	if err != nil {
		plan.request.Operation = monitorapi.RefuseExec
		recordRefusal(plan.request, "an exec", err)
		return nil, err
	}
	return plan, nil
}

// spawnExec has the monitor admit a process, and starts it.
func (c *Container) spawnExec(plan *execPlan, options ExecOptions) (_ *child, err error) {
	terms := c.saved.Terms
	request := plan.request
	spawning := spawnOptions{
		ProcessOptions: options.ProcessOptions,
		inner:          c.inner,
		subCgroups:     options.SubCgroups,
		relaysOutput:   terms.HasRelay(),
		program:        plan.program,
	}
	if terms.Task.HasAllowlist() || terms.Limits.ExecMS > 0 {
		request.Ticket = rand.Text()
		if spawning.inner, err = libct.LoadWithTicket(c.dir, request.Ticket); err != nil {
			return nil, err
		}
	}
	response, err := requestAdmission(request)
	if err != nil {
		return nil, err
	}
	defer response.Files.Close()
	defer func() {
		if err != nil && request.Ticket != "" {
			c.withdraw(request.Ticket)
		}
	}()
	if spawning.rulesets, err = allowlist.Layers(terms.Task, response.Files, request.Scope); err != nil {
		return nil, err
	}
	driver, err := c.driver()
	if err != nil {
		return nil, err
	}
	exec := driver.Exec
	if options.WantsControl {
		exec = driver.ExecWithControl
	}
	spawn, err := exec(plan.process)
	if err != nil {
		return nil, err
	}
	defer spawn.Close()
	child, err := c.spawn(spawn, spawning)
	if err != nil {
		_ = spawn.Control.Close()
		return nil, err
	}
	child.control = spawn.Control
	return child, nil
}

// withdraw frees the ticket of an exec that failed, which may have been before its listener could use the ticket up.
func (c *Container) withdraw(ticket string) {
	request := c.request(monitorapi.Withdraw)
	request.Ticket = ticket
	_, _ = monitorapi.Call(request) // else it expires
}
