package execs

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/notify"
	"hardened/hooks/internal/proc"
	"hardened/internal/isolation"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// cgroupPrefix begins the name of each command's cgroup.
const cgroupPrefix = "exec-"

// command is a process that was put into a container from outside, with its descendants.
// They share one seccomp listener.
type command struct {
	savedCommand
	table   *Table
	savedAs string
	// cgroup is nil unless the command has a time limit.
	cgroup *proc.Cgroup
}

// savedCommand is what the keeper has of a command, beside the files of its cgroup.
type savedCommand struct {
	ticket
	PID int `json:"PID"`
	// Runtime is the program that the process runs until it becomes the workload, and zero from then on.
	Runtime fileID `json:"Runtime"`
	// BeginsAtExec means that whatever the process runs next is the workload, even if that is our own program.
	BeginsAtExec bool             `json:"BeginsAtExec,omitempty"`
	Cgroup       proc.SavedCgroup `json:"Cgroup"`
	// Deadline is on the container's clock.
	Deadline time.Duration `json:"Deadline"`
}

type fileID struct {
	Device uint64 `json:"Device"`
	Inode  uint64 `json:"Inode"`
}

func (t *Table) newCommand(pid int, admitted ticket) *command {
	cmd := &command{table: t, savedCommand: savedCommand{ticket: admitted, PID: pid}}
	// Under a guest kernel the process never becomes the workload.
	if !isolation.Of(t.Calls.Profile.Isolation).Has(isolation.GuestKernel) {
		cmd.Runtime = cmd.executable()
		cmd.BeginsAtExec = !t.Calls.Task.HasAllowlist() && !t.mayBeLauncher(pid)
	}
	return cmd
}

// mayBeLauncher goes by no_new_privs, which the launcher always has.
func (t *Table) mayBeLauncher(pid int) bool {
	if pid != t.Init.PID {
		return false
	}
	noNewPrivs, _ := proc.Status(pid, "NoNewPrivs")
	return noNewPrivs != 0
}

func (cmd *command) executable() fileID {
	var info unix.Stat_t
	_ = unix.Stat(fmt.Sprintf("/proc/%d/exe", cmd.PID), &info)
	return fileID{info.Dev, info.Ino}
}

// hasBegun reports whether the runtime has handed over to the workload.
// Counting execs would not do: a signal can restart one.
func (cmd *command) hasBegun() bool {
	if cmd.Runtime == (fileID{}) {
		return true
	}
	if cmd.Runtime != cmd.executable() || cmd.BeginsAtExec && proc.HasExeced(cmd.PID) {
		cmd.Runtime = fileID{}
	}
	return cmd.Runtime == fileID{}
}

func itemName(l notify.Listener) string { return "command " + l.Name() }

func (cmd *command) save(name string) {
	var fds []int
	if cmd.cgroup != nil {
		fds = keeper.FDs(cmd.cgroup.Files()...)
	}
	cmd.savedAs = name
	cmd.table.Saved.Put(name, cmd.savedCommand, fds...)
}

// adoptCommand returns nil unless the last monitor had placed the command.
func (t *Table) adoptCommand(name string) *command {
	cmd := &command{table: t, savedAs: name}
	fds, ok := t.Saved.Take(name, &cmd.savedCommand)
	if !ok {
		return nil
	}
	if len(fds) > 0 {
		cmd.cgroup = cmd.Cgroup.Adopt(fds)
		cmd.startTimer()
	}
	return cmd
}

// RemoveEmptyCgroups is for an adopted container. The last monitor may have died with a command's cgroup just made,
// or not yet removed.
func (t *Table) RemoveEmptyCgroups() {
	t.Cgroup.RemoveEmptyChildren(cgroupPrefix)
	for _, scope := range t.Scopes {
		scope.RemoveEmptyChildren(cgroupPrefix)
	}
}

// AddFirst saves the container's first process as a command, and returns the function that serves its listener.
func (t *Table) AddFirst(l notify.Listener) (serve func()) {
	cmd := t.newCommand(t.Init.PID, ticket{Scope: t.Calls.Task.FirstScope()})
	cmd.save(itemName(l))
	return func() { cmd.serve(l) }
}

// Follow serves an exec's listener. One that has a ticket waits at its execve until then,
// and so is placed before it runs.
func (t *Table) Follow(name string, l notify.Listener) {
	if cmd := t.adoptCommand(itemName(l)); cmd != nil {
		cmd.serve(l)
		return
	}
	var admitted ticket
	t.State.Locked(func(*assess.State) {
		admitted = t.tickets[name]
		delete(t.tickets, name)
	})
	cmd := t.newCommand(l.PID, admitted)
	err := errors.Join(cmd.place(), cmd.findRoom())
	if admitted.Name != name {
		err = fmt.Errorf("the ticket %.32q is unknown", name)
	}
	if err != nil {
		logrus.Errorf("an exec in %s does not run: %v", t.ID, err)
		l.Drop()
		t.State.Locked(t.saveTickets)
		cmd.leave()
		return
	}
	cmd.save(itemName(l)) // before the keeper loses its ticket
	if name != "" {
		t.State.Locked(t.saveTickets)
	}
	cmd.serve(l)
}

// place moves the process under its scope's egress rules, and into a cgroup that can be killed whole.
func (cmd *command) place() (err error) {
	t := cmd.table
	target := t.Scopes[cmd.Scope]
	if limit := t.timeLimit(); limit > 0 {
		cmd.cgroup, err = cmp.Or(target, t.Cgroup).MakeChild(cgroupPrefix + cmd.Name)
		if err != nil {
			return err
		}
		target = cmd.cgroup
		cmd.Cgroup = cmd.cgroup.Saved()
		t.State.Locked(func(state *assess.State) { cmd.Deadline = state.Elapsed(proc.Now()) + limit })
		cmd.startTimer()
	}
	if target == nil {
		return nil
	}
	return target.Admit(cmd.PID)
}

func (cmd *command) serve(l notify.Listener) {
	t := cmd.table
	err := l.Serve(func(call proc.Call) {
		t.State.Throttle.Run(func() { cmd.dispatch(call) })
	})
	if err != nil {
		logrus.Errorf("calls of %s go unanswered: %v", t.ID, err)
		l.Forget() // or its callers would wait for ever
	}
	cmd.leave()
	l.Forget()
}

func (cmd *command) answer(call proc.Call) {
	cmd.table.Calls.Answer(call, notify.Caller{Scope: cmd.Scope, HasBegun: cmd.hasBegun, Fork: cmd.table.decideFork})
}

// leave returns once the command's cgroup is gone. Until then the keeper has the command, for the next monitor.
func (cmd *command) leave() {
	if cmd.cgroup != nil {
		cmd.cgroup.Remove()
		cmd.stopTimer()
		cmd.cgroup.Close()
	}
	if cmd.savedAs != "" {
		cmd.table.Saved.Drop(cmd.savedAs)
	}
}
