package execs

import (
	"errors"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/plaintext"
	"os"
	"slices"
	"time"
)

// timeLimit returns limits.exec_time, which is zero if there is none.
func (t *Table) timeLimit() time.Duration {
	return time.Duration(t.State.Limits().ExecMS) * time.Millisecond
}

func (cmd *command) startTimer() {
	t := cmd.table
	t.State.Locked(func(*assess.State) { t.timed[cmd.cgroup] = cmd.savedCommand })
	t.LookAgain()
}

func (cmd *command) stopTimer() (hadRunOut bool) {
	t := cmd.table
	t.State.Locked(func(*assess.State) {
		_, isRunning := t.timed[cmd.cgroup]
		hadRunOut = !isRunning
		delete(t.timed, cmd.cgroup)
	})
	return hadRunOut
}

// KillLate kills the commands that are past their time, and returns how long the next has left.
func (t *Table) KillLate() time.Duration {
	next := time.Hour
	late := map[*proc.Cgroup]savedCommand{}
	t.State.Locked(func(state *assess.State) {
		for cgroup, cmd := range t.timed {
			if left := cmd.Deadline - state.Elapsed(proc.Now()); left <= 0 {
				late[cgroup] = cmd
				delete(t.timed, cgroup)
			} else if !state.IsPaused() {
				next = min(next, left)
			}
		}
	})
	for cgroup, cmd := range late {
		t.kill(cgroup, cmd)
	}
	return next
}

func (t *Table) kill(cgroup *proc.Cgroup, cmd savedCommand) {
	members, _ := cgroup.Members()
	if len(members) == 0 {
		return
	}
	var reason string
	t.State.Decide(func(state *assess.State) {
		reason = state.ExecTimedOut(proc.Now(), cmd.Program)
		t.State.Record(record.Entry{Event: record.EventKill, Program: cmd.Program, Note: reason})
	})
	if slices.Contains(members, cmd.PID) {
		if process, err := proc.OpenProcess(cmd.PID); err == nil {
			go writeAtExit(process, KillNotice(record.Timeout, reason))
		}
	}
	// Its cgroup is closed if it has just ended by itself.
	if err := cgroup.Kill(); err != nil && !errors.Is(err, os.ErrClosed) {
		t.State.Decide(func(state *assess.State) {
			state.Violate(reason + ", and could not be ended alone: " + err.Error())
		})
	}
}

func writeAtExit(process *proc.Process, line string) {
	defer process.Close()
	if process.Wait() == nil {
		process.WriteStderr(line)
	}
}

// KillNotice is the line that the stderr of a killed command or container gets.
func KillNotice(verdict record.Verdict, reason string) string {
	return plaintext.Line("hardened: killed (" + string(verdict) + "): " + reason)
}
