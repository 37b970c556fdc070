package runtime

import (
	"errors"
	"hardened/internal/monitorapi"
	"hardened/runtime/internal/bundle"
	"hardened/runtime/internal/convert"
	"hardened/runtime/internal/host"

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
// its exit code. If policy refuses, the error is a [hardened/policy.Refusal].
func (c *Container) Exec(process *specs.Process, options ExecOptions) (int, error) {
	status, err := c.inner.Status()
	switch {
	case err != nil:
		return 0, err
	case status == libcontainer.Stopped:
		return 0, errors.New("cannot exec in a stopped container")
	case status == libcontainer.Paused && !options.IgnorePaused:
		return 0, errors.New("cannot exec in a paused container (use --ignore-paused to override)")
	case c.savedErr != nil:
		return 0, c.savedErr
	}
	planned, err := c.planExec(process, options)
	if err != nil {
		return 0, err
	}
	child, err := c.spawn(planned, options.ProcessOptions, func(p *libcontainer.Process) { p.SubCgroupPaths = options.SubCgroups })
	if err != nil {
		return 0, err
	}
	if err := child.writePidFile(options.PidFile); err != nil {
		child.abort()
		return 0, err
	}
	defer child.close()
	return child.wait()
}

func (c *Container) planExec(process *specs.Process, options ExecOptions) (*specs.Process, error) {
	if err := bundle.CheckProcess(process); err != nil {
		return nil, err
	}
	inherited, err := options.inherited(process)
	if err != nil {
		return nil, err
	}
	node, err := host.Node()
	if err != nil {
		return nil, err
	}
	config := c.inner.Config()
	request := c.request(monitorapi.Exec)
	request.Program = process.Args[0]
	planned, changes, err := c.saved.Terms.Exec(convert.Inherit(*process, &config), inherited, node)
	if err != nil {
		request.Operation = monitorapi.RefuseExec
		recordRefusal(request, "an exec", err)
		return nil, err
	}
	request.Changes = changes
	return planned, obtainClearance(request)
}
