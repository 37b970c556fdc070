package monitor

import (
	"crypto/rand"
	"errors"
	"fmt"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/internal/syscalls"
	"slices"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// dismissDelay lets a verdict reach its caller before the teardown competes with it for the CPUs. Meanwhile the launcher is alone, and gets no clearance.
const dismissDelay = 5 * time.Millisecond

// launcher follows a container whose first process is the runtime's launcher. That starts commands
// one at a time, under its own seccomp listener, and leaves nothing of one alive when it reports its end.
type launcher struct {
	sync.Mutex
	// command is the newest, and nil before the first.
	command    *command
	launchedAt time.Duration
}

// admitLaunch clears the next command as it would an exec, and relays its output.
func (c *container) admitLaunch(request monitorapi.Request) error {
	request.Operation = monitorapi.Exec
	if err := c.admitExec(request); err != nil {
		return err
	}
	if c.relay != nil {
		if err := c.relayOutput(request); err != nil {
			return err
		}
	}
	l := &c.launcher
	l.Lock()
	defer l.Unlock()
	if l.command == nil && c.budgets.Processes > 0 {
		c.budgets.Processes++ // the launcher is not one of the workload's
	}
	l.command, l.launchedAt = &command{container: c, ticket: ticket{name: rand.Text(), program: request.Program, scope: request.Scope}}, now()
	c.keepLauncher()
	return nil
}

// dispatch finds whose call it is. The launcher's child shares its memory until it has become
// the command, and no process of the workload can come to do so.
func (cmd *command) dispatch(call proc.Call) {
	c := cmd.container
	if c.failAbsent(call) {
		return
	}
	c.launcher.Lock()
	launched := c.launcher.command
	c.launcher.Unlock()
	switch {
	case launched == nil || cmd.pid != c.init.PID:
		cmd.answer(call)
	case c.init.SharesMemoryWith(call.Thread):
		launched.answerLauncher(call)
	default:
		launched.answer(call)
	}
}

// answerLauncher lets it make any call that the floor allows, and places its child before that runs.
func (cmd *command) answerLauncher(call proc.Call) {
	c, name := cmd.container, bpf.Arch.Name(call.Number)
	c.launcher.Lock()
	defer c.launcher.Unlock()
	isAllowed := syscalls.IsSupervised(name, call.Args, nil) || syscalls.IsLeftOut(name, c.task.Syscalls, c.state.Profile.Permit.Syscalls)
	if name == "execve" && cmd.pid == 0 {
		cmd.pid = call.Thread
		if err := cmd.place(); err != nil {
			logrus.Errorf("a command in %s does not run: %v", c.state.Container.ID, err)
			cmd.pid, isAllowed = 0, false
		}
		c.keepLauncher()
	}
	if isAllowed {
		call.Continue()
	} else {
		call.Fail(unix.EPERM)
	}
}

// noteReturn judges the command that has ended. After the last, the container's ending is on record before
// its namespaces are torn down, which takes longer than most commands do.
func (c *container) noteReturn(returned *monitorapi.Returned) ([]record.Report, error) {
	if returned == nil {
		return nil, errors.New("an incomplete return")
	}
	ending := c.retireCommand(*returned)
	if members, err := c.cgroup.Members(); err != nil || !slices.Equal(members, []int{c.init.PID}) {
		if len(members) > 1 {
			c.abort("its launcher left processes of a command running")
		}
		// Otherwise the launcher has died.
		return nil, errors.Join(errUnknown, c.cgroup.Kill())
	}
	c.measure(false)
	c.observePrograms()
	var reports []record.Report
	c.locked(func() {
		if c.isKilled {
			return
		}
		reports = append(reports, c.state.Returned(ending))
		if returned.IsLast {
			c.closeStory(reports[0])
			time.AfterFunc(dismissDelay, func() { c.dismissLauncher(reports[0]) })
		}
	})
	if reports == nil {
		return nil, errUnknown
	}
	return reports, nil
}

func (c *container) retireCommand(returned monitorapi.Returned) assess.Return {
	l := &c.launcher
	l.Lock()
	defer l.Unlock()
	ending := assess.Return{LaunchedAt: l.launchedAt, At: now(), Status: returned.Status}
	cmd := l.command
	if cmd == nil {
		return ending
	}
	c.locked(func() {
		switch wasKilled := returned.Status.Signal() == unix.SIGKILL; {
		case wasKilled && returned.Overran > 0:
			ending.Overran = fmt.Sprintf("%s ran past its time limit of %v", cmd.program, returned.Overran)
			c.record(record.Entry{Event: record.EventKill, Program: cmd.program, Note: ending.Overran})
		case wasKilled && cmd.cgroup != nil && !c.commands[cmd]:
			ending.Overran = fmt.Sprintf("%s ran past limits.exec_time of %v", cmd.program, time.Duration(c.budgets.ExecMS)*time.Millisecond)
		}
	})
	if cgroup := cmd.cgroup; cgroup != nil {
		c.locked(func() { delete(c.commands, cmd) })
		go func() { // so that the verdict does not wait
			defer cgroup.Close()
			cgroup.Remove()
		}()
	}
	cmd.cgroup, l.launchedAt = nil, now()
	c.keepLauncher()
	return ending
}

func (c *container) dismissLauncher(report record.Report) {
	if err := c.init.Kill(); err != nil && !errors.Is(err, unix.ESRCH) {
		logrus.Errorf("end the launcher of %s: %v", c.state.Container.ID, err)
	}
	if c.relay != nil {
		c.relay.Drain()
	}
	c.release(report)
}
