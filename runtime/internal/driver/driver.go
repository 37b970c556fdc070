// Package driver chooses the processes that libcontainer starts in a container, by the container's isolation.
// Nothing else in a container's life depends on its isolation.
package driver

import (
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"os"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Driver turns the processes that policy has planned for one container into those that run on the host's kernel.
type Driver interface {
	// First is called once the container has its state folder.
	First(*policy.Plan) (Spawn, error)
	Exec(*specs.Process) (Spawn, error)
	// ExecWithControl sets [Spawn.Control] if the host cannot see the process.
	ExecWithControl(*specs.Process) (Spawn, error)
}

// Container is what a driver is told of its container.
type Container struct {
	StateDir string
	// InMounts runs a function among the container's mounts, once it has a first process.
	InMounts func(func() error) error
}

// Spawn is a process for libcontainer to start. The caller closes it.
type Spawn struct {
	Process *specs.Process
	// Files are its descriptors from 3 on.
	Files []*os.File
	// ForMonitor are those of the files that go with the container's registration.
	ForMonitor monitorapi.Files
	// Verify, unless it is nil, must pass before a first process is let start.
	Verify func(pid int) error
	// Control is as [guest.AddControl] returns it. Close leaves it open.
	Control *os.File
}

// Close closes our copies of the files.
func (s Spawn) Close() {
	for _, file := range s.Files {
		_ = file.Close()
	}
}

// hostKernel starts the workload itself.
type hostKernel struct{}

func (hostKernel) First(plan *policy.Plan) (Spawn, error) {
	return Spawn{Process: plan.Spec.Process}, nil
}

func (hostKernel) Exec(process *specs.Process) (Spawn, error) {
	return Spawn{Process: process}, nil
}

func (d hostKernel) ExecWithControl(process *specs.Process) (Spawn, error) { return d.Exec(process) }
