package runtime

import (
	"errors"
	"os"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Child is a container's process, for a caller that stays its parent. That caller must reap it,
// and must reap no other child while a call into this package is under way.
type Child struct {
	PID int
	// Terminal is the master of its terminal, if it has one. The caller closes it.
	Terminal *os.File
	// Control is nil unless it was asked for, and the child only stands in for a process on a guest kernel. The socket
	// gives that process's id as text, and takes each signal for its process group as a byte. The caller closes it.
	Control *os.File
}

// CreateChild is as [Runtime.Create]. A first process without a terminal gets three files as its stdio,
// and the container's root comes to own those that are pipes.
func (r *Runtime) CreateChild(id string, options CreateOptions, stdio [3]*os.File) (*Container, Child, error) {
	options.Detach = true
	options.files = &stdio
	container, first, err := r.create(id, options)
	if err != nil {
		return nil, Child{}, err
	}
	child, err := first.handOver()
	if err != nil {
		return nil, Child{}, errors.Join(err, container.destroyIfOurs())
	}
	return container, child, nil
}

// ExecChild is as a detached [Container.Exec], with stdio as for [Runtime.CreateChild].
func (c *Container) ExecChild(process *specs.Process, options ExecOptions, stdio [3]*os.File) (Child, error) {
	options.Detach = true
	options.files = &stdio
	child, err := c.exec(process, options)
	if err != nil {
		return Child{}, err
	}
	return child.handOver()
}

func (ch *child) handOver() (Child, error) {
	terminal, err := ch.connection.TakeTerminal()
	if err != nil {
		ch.abort()
		return Child{}, err
	}
	child := Child{PID: ch.pid, Terminal: terminal, Control: ch.control}
	ch.control = nil
	ch.close()
	return child, nil
}
