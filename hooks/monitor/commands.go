package monitor

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/isolation"
	"hardened/internal/node/monitorapi"
	"hardened/internal/plaintext"
	"hardened/policy"
	"maps"
	"slices"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// ticketLife is how long a cleared exec may take to arrive. It may be waiting for a paused container.
const ticketLife = time.Hour

// commandCgroups begins the name of each command's cgroup.
const commandCgroups = "exec-"

// ticket is an exec that has been cleared.
type ticket struct {
	name, program, scope string
	issuedAt             time.Duration
}

// command is a process that was put into a container from outside, with its descendants. They share one seccomp listener.
type command struct {
	ticket
	container *container
	pid       int
	keptAs    string
	// runtime is the program that the process runs until it becomes the workload, and zero from then on.
	runtime fileID

	// These are for a command with a time limit, and its deadline is on the container's clock.
	cgroup   *proc.Cgroup
	deadline time.Duration
}

func (c *container) newCommand(pid int, t ticket) *command {
	cmd := &command{ticket: t, container: c, pid: pid}
	if !isolation.Of(c.state.Profile.Isolation).Has(isolation.GuestKernel) { // there, the process never becomes the workload
		cmd.runtime = cmd.executable()
	}
	return cmd
}

type fileID struct {
	Device uint64 `json:"Device"`
	Inode  uint64 `json:"Inode"`
}

func (cmd *command) executable() fileID {
	var info unix.Stat_t
	_ = unix.Stat(fmt.Sprintf("/proc/%d/exe", cmd.pid), &info)
	return fileID{info.Dev, info.Ino}
}

// hasBegun reports whether the runtime has handed over to the workload. Counting execs would not do: a signal can restart one.
func (cmd *command) hasBegun() bool {
	if cmd.runtime != (fileID{}) && cmd.runtime != cmd.executable() {
		cmd.runtime = fileID{}
	}
	return cmd.runtime == fileID{}
}

// admitExec counts an exec against the budgets, and keeps its ticket until its listener arrives.
func (c *container) admitExec(request monitorapi.Request) error {
	var processes []int
	if c.budgets.Processes > 0 {
		processes, _ = c.cgroup.Members()
	}
	err := errUnknown
	c.apply(func() {
		if c.isKilled {
			return
		}
		if refusal := c.state.CheckExec(int64(len(processes))); refusal != nil {
			c.noteRefusal(request.Program, refusal)
			err = refusal
			return
		}
		if err = c.recordStep(request); err != nil {
			return
		}
		c.state.CountExec(now())
		if request.Ticket != "" {
			c.dropTickets(func(old ticket) bool { return now()-old.issuedAt > ticketLife })
			c.tickets[request.Ticket] = ticket{request.Ticket, request.Program, request.Scope, now()}
			c.keepTickets()
		}
	})
	return err
}

// dropTickets is for whoever holds the lock.
func (c *container) dropTickets(isMeant func(ticket) bool) {
	before := len(c.tickets)
	maps.DeleteFunc(c.tickets, func(_ string, t ticket) bool { return isMeant(t) })
	if len(c.tickets) != before {
		c.keepTickets()
	}
}

// noteRefusal is for whoever holds the lock.
func (c *container) noteRefusal(program string, refusal *policy.Refusal) {
	c.noteRoutine(record.Entry{Event: record.EventRefusal, Program: program, Note: refusal.Error()})
	c.state.RefusedExec(now(), *refusal)
}

// followExec serves an exec's listener. One that has a ticket waits at its execve until then, and so is placed before it runs.
func (c *container) followExec(name string, l listener) {
	if cmd := c.adoptCommand(l.commandName()); cmd != nil {
		cmd.serve(l)
		return
	}
	var t ticket
	c.locked(func() {
		t = c.tickets[name]
		delete(c.tickets, name)
	})
	cmd := c.newCommand(l.PID, t)
	err := errors.Join(cmd.place(), cmd.findRoom())
	if t.name != name {
		err = fmt.Errorf("the ticket %.32q is unknown", name)
	}
	if err != nil {
		logrus.Errorf("an exec in %s does not run: %v", c.state.Container.ID, err)
		l.drop()
		c.locked(c.keepTickets)
		cmd.leave()
		return
	}
	if cmd.keep(l.commandName()); name != "" {
		c.locked(c.keepTickets)
	}
	cmd.serve(l)
}

// place moves the process under its scope's egress rules, and into a cgroup that can be killed whole.
func (cmd *command) place() (err error) {
	c := cmd.container
	var home *proc.Cgroup
	if s := c.scopes[cmd.scope]; s != nil {
		home = s.cgroup
	}
	if c.budgets.ExecMS > 0 {
		if cmd.cgroup, err = cmp.Or(home, c.cgroup).MakeChild(commandCgroups + cmd.name); err != nil {
			return err
		}
		home = cmd.cgroup
		c.locked(func() {
			cmd.deadline, c.commands[cmd] = c.state.Elapsed(now())+time.Duration(c.budgets.ExecMS)*time.Millisecond, true
		})
		c.lookAgain()
	}
	if home == nil {
		return nil
	}
	return home.Admit(cmd.pid)
}

// findRoom ends an exec that was cleared together with others, if limits.processes cannot hold them all.
// Each is gone before the next is counted, so that the last ones do run.
func (cmd *command) findRoom() error {
	c := cmd.container
	if c.budgets.Processes == 0 {
		return nil
	}
	c.forks.Lock()
	defer c.forks.Unlock()
	if members, err := c.cgroup.Members(); err != nil || int64(len(members)) <= c.budgets.Processes {
		return err
	}
	process, err := proc.OpenProcess(cmd.pid)
	if err != nil {
		return err
	}
	defer process.Close()
	var refusal *policy.Refusal
	if c.apply(func() { refusal = c.state.NoFurtherProcess(); c.noteRefusal(cmd.program, refusal) }) {
		process.Say(plaintext.Line("hardened: " + refusal.Error()))
	}
	return errors.Join(errors.New("limits.processes leaves no room"), process.Kill())
}

// leave returns once the command's cgroup is gone. Until then the keeper has the command, for the next monitor.
func (cmd *command) leave() {
	c := cmd.container
	if cmd.cgroup != nil {
		cmd.cgroup.Remove()
		c.locked(func() { delete(c.commands, cmd) })
		cmd.cgroup.Close()
	}
	if cmd.keptAs != "" {
		c.saved.Drop(cmd.keptAs)
	}
}

// endLateCommands kills those that are past their time, and returns how long the next has left. The caller holds the lock.
func (c *container) endLateCommands() time.Duration {
	next := time.Hour
	for cmd := range c.commands {
		if left := cmd.deadline - c.state.Elapsed(now()); left > 0 {
			if !c.state.IsPaused() {
				next = min(next, left)
			}
			continue
		}
		delete(c.commands, cmd)
		members, _ := cmd.cgroup.Members()
		if len(members) == 0 {
			continue
		}
		reason := c.state.ExecTimedOut(now(), cmd.program)
		if slices.Contains(members, cmd.pid) {
			if process, err := proc.OpenProcess(cmd.pid); err == nil {
				go func() {
					defer process.Close()
					if process.Wait() == nil {
						process.Say(plaintext.Line("hardened: killed (" + string(record.Timeout) + "): " + reason))
					}
				}()
			}
		}
		if err := cmd.cgroup.Kill(); err != nil {
			c.state.Violate(reason+", and could not be ended alone: "+err.Error(), "")
		}
		c.record(record.Entry{Event: record.EventKill, Program: cmd.program, Note: reason})
	}
	return next
}
