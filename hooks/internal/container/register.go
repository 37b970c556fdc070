package container

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/egress"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/internal/undo"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Register takes charge of a container whose init is waiting to start.
func (n *Node) Register(request monitorapi.Request) error {
	init := request.Files[monitorapi.InitFile]
	hasProfile := request.Registration != nil && request.Registration.Profile != nil
	if !hasProfile || request.Limits == nil || !filepath.IsLocal(request.Token) || init == nil {
		return errors.New("an incomplete registration")
	}
	serveFirst := func() {}
	c, err := n.newContainer(request, func(c *Container) (err error) {
		if err := c.attach(init); err != nil {
			return err
		}
		if err := c.assemble(request, egress.New); err != nil {
			return err
		}
		var pending undo.Stack
		defer pending.RunIfFailed(&err)
		if !c.spec.HasNoListener {
			first, err := n.listeners.Collect(c.token)
			if err != nil {
				return err
			}
			pending.Push(first.Drop)
			serveFirst = c.execs.AddFirst(first)
		}
		return c.recordCreate(request)
	})
	if err == nil {
		go serveFirst()
		c.follow()
	}
	return err
}

// attach opens a new container's process and cgroup, and puts them under the kernel's programs.
func (c *Container) attach(init *os.File) error {
	pidfd, err := unix.FcntlInt(init.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	c.init, err = proc.NewProcess(pidfd)
	if err != nil {
		return err
	}
	c.resources.Push(c.init.Close)
	c.cgroup, err = proc.OpenCgroup(c.spec.Cgroup)
	if err != nil {
		return err
	}
	c.resources.Push(c.cgroup.Close)
	// On a hybrid node libcontainer ignores a failure to join cgroup v2, where the egress programs are.
	if members, err := c.cgroup.Members(); err != nil || !slices.Equal(members, []int{c.init.PID}) {
		return errors.Join(fmt.Errorf("the container's init is not alone in the cgroup %s", c.spec.Cgroup), err)
	}
	c.attachment, err = c.node.programs.Attach(c.cgroup.Dir, c.cgroup.ID, c.init.PID, c.spec)
	if err != nil {
		return err
	}
	c.resources.Push(c.attachment.Forget)
	return nil
}

// recordCreate leaves the container on the disk, in the audit log and with the keeper, in that order.
func (c *Container) recordCreate(request monitorapi.Request) error {
	if err := c.writeRegistration(); err != nil {
		return err
	}
	err := c.node.log.Append(record.Entry{
		Event: record.EventCreate, Container: &c.who,
		Program: request.Program, Limits: request.Limits, Changes: request.Changes,
	})
	if err != nil {
		_ = os.Remove(c.registrationPath())
		return err
	}
	c.saveRegistration(request)
	return nil
}
