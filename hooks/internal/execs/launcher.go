package execs

import (
	"crypto/rand"
	"fmt"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/internal/syscalls"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// launcher follows a container whose first process is the runtime's launcher. That starts commands
// one at a time, under its own seccomp listener, and leaves nothing of one alive when it reports its end.
// No kill needs its lock.
type launcher struct {
	sync.Mutex
	savedLauncher
	// command is nil before the first.
	command *command
}

type savedLauncher struct {
	LaunchedAt time.Duration `json:"LaunchedAt"`
	// Processes is limits.processes with room for the launcher. Only the first release reads it.
	Processes int64 `json:"Processes"`
}

func (l *launcher) newest() *command {
	l.Lock()
	defer l.Unlock()
	return l.command
}

// saveLauncher is for whoever holds the launcher's lock.
func (t *Table) saveLauncher() {
	if limit := t.State.Limits().Processes; limit > 0 {
		t.launcher.Processes = limit + 1
	}
	t.launcher.command.save("launched")
	t.Saved.Put("launcher", t.launcher.savedLauncher)
}

// Launch makes a command that has been admitted the launcher's next.
func (t *Table) Launch(request monitorapi.Request) {
	l := &t.launcher
	l.Lock()
	defer l.Unlock()
	l.command = &command{table: t}
	l.command.ticket = ticket{Name: rand.Text(), Program: request.Program, Scope: request.Scope}
	l.LaunchedAt = proc.Now()
	t.saveLauncher()
}

// dispatch finds whose call it is. The launcher's child shares its memory until it has become
// the command, and no process of the workload can come to do so.
func (cmd *command) dispatch(call proc.Call) {
	t := cmd.table
	if t.Calls.FailAbsent(call) {
		return
	}
	switch launched := t.launcher.newest(); {
	case launched == nil || cmd.PID != t.Init.PID:
		cmd.answer(call)
	case t.Init.SharesMemoryWith(call.Thread):
		launched.answerLauncher(call)
	default:
		launched.answer(call)
	}
}

// answerLauncher lets it make any call that the floor allows, and places its child before that runs.
func (cmd *command) answerLauncher(call proc.Call) {
	t := cmd.table
	t.launcher.Lock()
	defer t.launcher.Unlock()
	name := bpf.Arch.Name(call.Number)
	isAllowed := syscalls.IsSupervised(name, call.Args, nil) ||
		syscalls.IsLeftOut(name, t.Calls.Task.Syscalls, t.Calls.Profile.Permit.Syscalls)
	if name == "execve" && cmd.PID == 0 {
		cmd.PID = call.Thread
		if err := cmd.place(); err != nil {
			logrus.Errorf("a command in %s does not run: %v", t.ID, err)
			cmd.PID = 0
			isAllowed = false
		}
		t.saveLauncher()
	}
	if isAllowed {
		call.Continue()
	} else {
		call.Fail(unix.EPERM)
	}
}

// Retire lets go of the launched command, which has ended, and says how it did.
func (t *Table) Retire(returned monitorapi.Returned) assess.Return {
	l := &t.launcher
	l.Lock()
	defer l.Unlock()
	ending := assess.Return{LaunchedAt: l.LaunchedAt, At: proc.Now(), Status: returned.Status, Idle: returned.Idle}
	cmd := l.command
	if cmd == nil {
		return ending
	}
	hadRunOut := cmd.cgroup != nil && cmd.stopTimer()
	switch wasKilled := returned.Status.Signal() == unix.SIGKILL; {
	case wasKilled && returned.Overran > 0:
		ending.Overran = fmt.Sprintf("%s ran past its time limit of %v", cmd.Program, returned.Overran)
		t.State.Locked(func(*assess.State) { // so that it cannot follow the ending
			t.State.Record(record.Entry{Event: record.EventKill, Program: cmd.Program, Note: ending.Overran})
		})
	case wasKilled && hadRunOut:
		ending.Overran = fmt.Sprintf("%s ran past limits.exec_time of %v", cmd.Program, t.timeLimit())
	}
	if cgroup := cmd.cgroup; cgroup != nil {
		go func() { // so that the verdict does not wait
			defer cgroup.Close()
			cgroup.Remove()
		}()
	}
	cmd.cgroup = nil
	l.LaunchedAt = proc.Now()
	t.saveLauncher()
	return ending
}
