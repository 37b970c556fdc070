// Package execs follows the commands that are put into a container from outside: it admits each, places it in its
// cgroup, serves its seccomp listener, and holds it to the limits on time and on processes.
package execs

import (
	"errors"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/live"
	"hardened/hooks/internal/notify"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"maps"
	"slices"
	"time"
)

// ticketLife is how long an admitted exec may take to arrive. It may be waiting for a paused container.
const ticketLife = time.Hour

// Container is what a table needs of its container.
type Container struct {
	ID         string
	State      *live.State
	Calls      *notify.Server
	Init       *proc.Process
	Cgroup     *proc.Cgroup
	Attachment *bpf.Attachment
	// Scopes has the cgroup of each tool scope with hosts of its own.
	Scopes map[string]*proc.Cgroup
	Saved  keeper.Bucket
	// LookAgain is called when [Table.KillLate] may be due sooner.
	LookAgain func()
}

// Table has one container's commands.
type Table struct {
	Container
	forks    forkQueue
	launcher launcher

	// The state's lock guards these.
	tickets map[string]ticket
	timed   map[*proc.Cgroup]savedCommand
}

// ticket is an exec that has been admitted.
type ticket struct {
	Name     string        `json:"Name"`
	Program  string        `json:"Program"`
	Scope    string        `json:"Scope"`
	IssuedAt time.Duration `json:"IssuedAt"`
}

// New returns a table with what the last monitor saved of it, if anything.
func New(c Container) *Table {
	t := &Table{Container: c, tickets: map[string]ticket{}, timed: map[*proc.Cgroup]savedCommand{}}
	var tickets []ticket
	c.Saved.Take("tickets", &tickets)
	for _, each := range tickets {
		t.tickets[each.Name] = each
	}
	if _, ok := c.Saved.Take("launcher", &t.launcher.savedLauncher); ok {
		t.launcher.command = t.adoptCommand("launched")
	}
	return t
}

// Admit counts an exec against the budgets, and keeps its ticket until its listener arrives.
func (t *Table) Admit(request monitorapi.Request) error {
	var processes int64
	if t.State.Limits().Processes > 0 {
		processes, _ = t.countProcesses()
	}
	check := func(state *assess.State) error {
		if refusal := state.CheckExec(processes); refusal != nil {
			return refusal
		}
		return nil
	}
	err := t.State.Step(request, check, func(state *assess.State) {
		now := proc.Now()
		state.CountExec(now)
		if request.Ticket != "" {
			maps.DeleteFunc(t.tickets, func(_ string, old ticket) bool { return now-old.IssuedAt > ticketLife })
			t.tickets[request.Ticket] = ticket{request.Ticket, request.Program, request.Scope, now}
			t.saveTickets(state)
		}
	})
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		t.Refuse(request.Program, refusal)
	}
	return err
}

// Withdraw takes back the ticket of an exec that did not start.
func (t *Table) Withdraw(name string) {
	t.State.Apply(func(state *assess.State) {
		delete(t.tickets, name)
		t.saveTickets(state)
	})
}

// saveTickets is for whoever holds the state's lock.
func (t *Table) saveTickets(*assess.State) {
	t.State.Save(assess.Item{Name: "tickets", Value: slices.Collect(maps.Values(t.tickets))})
}

// Refuse records an exec that was not let in.
func (t *Table) Refuse(program string, refusal *policy.Refusal) (runsOn bool) {
	t.State.RecordRoutine(record.Entry{Event: record.EventRefusal, Program: program, Note: refusal.Error()})
	return t.State.Apply(func(state *assess.State) { state.RefusedExec(proc.Now(), *refusal) })
}
