package monitor

import (
	"context"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/proc"
	"hardened/internal/node/monitorapi"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// This file has what the monitor leaves with its keeper, and adopt.go how the next one takes it up.

// keptVersion changes when a monitor would misread what an earlier one kept.
const keptVersion = 1

const containerDrawers = "container "

// keptRegistration is put last, so that a container which has one has all that it needs. With it go the files that it names.
type keptRegistration struct {
	Request  monitorapi.Request `json:"Request"`
	Files    []string           `json:"Files"`
	InitPID  int                `json:"InitPID"`
	CgroupID uint64             `json:"CgroupID"`
}

type keptCgroup struct {
	Path string `json:"Path"`
	ID   uint64 `json:"ID"`
}

type keptTicket struct {
	Name     string        `json:"Name"`
	Program  string        `json:"Program"`
	Scope    string        `json:"Scope"`
	IssuedAt time.Duration `json:"IssuedAt"`
}

// keptCommand has the files of its cgroup, if it has one.
type keptCommand struct {
	keptTicket
	PID      int           `json:"PID"`
	Runtime  fileID        `json:"Runtime"`
	Cgroup   keptCgroup    `json:"Cgroup"`
	Deadline time.Duration `json:"Deadline"`
}

type keptLauncher struct {
	LaunchedAt time.Duration `json:"LaunchedAt"`
	Processes  int64         `json:"Processes"`
}

// keptStory says what the keeper has of a story.
type keptStory struct {
	progress   assess.Progress
	findings   uint64
	findingsAt time.Duration
	programs   int
	// pace keeps a flood of denials from costing a copy of them all for each.
	pace *rate.Limiter
}

// showLife leaves the time, by which the next monitor knows how long the gap was.
func (m *monitor) showLife(ctx context.Context, node keeper.Bucket) {
	for lost := m.shelf.Lost(); ctx.Err() == nil; {
		node.Put("alive", now())
		select {
		case <-lost:
			lost = nil
			m.complain("the keeper is gone, so the containers will be lost if this monitor dies before it has another")
		case <-time.After(time.Second - now()%time.Second):
		}
	}
}

// freeze brings what is kept up to date, and lets nothing more happen. It is for a process that is about to exit.
func (m *monitor) freeze(node keeper.Bucket) {
	for _, c := range m.containers() {
		if c.mu.Lock(); !c.isOver {
			c.keepFindings(false, true)
			c.keepPrograms()
		}
	}
	node.Put("alive", now())
}

func (c *container) keepRegistration(request monitorapi.Request) {
	files := maps.Clone(c.rulesets)
	if c.terminationLog != nil {
		files[monitorapi.TerminationLogFile] = c.terminationLog
	}
	if c.guestReport != nil {
		files[monitorapi.TallyFile] = c.guestReport
	}
	request.Files = nil
	kept, fds := keptRegistration{request, slices.Sorted(maps.Keys(files)), c.init.PID, c.cgroup.ID}, keeper.FDs(c.cgroup.Files()...)
	for _, name := range kept.Files {
		fds = append(fds, keeper.FDs(files[name])...)
	}
	c.keepInit()
	c.saved.Put("registration", kept, fds...)
}

func (c *container) keepInit() { c.saved.Put("init", nil, keeper.FDs(c.init.Files()...)...) }

// childCgroup makes a cgroup that lasts as long as the container's, or finds the one that the last monitor made.
func (c *container) childCgroup(name string) (*proc.Cgroup, error) {
	var kept keptCgroup
	if fds, ok := c.saved.Take(name, &kept); ok {
		return proc.AdoptCgroup(kept.Path, kept.ID, fds), nil
	}
	child, err := c.cgroup.MakeChild(name)
	if err == nil {
		c.saved.Put(name, keptCgroup{child.Dir.Name(), child.ID}, keeper.FDs(child.Files()...)...)
	}
	return child, err
}

func (l listener) commandName() string { return "command " + l.name() }

func (t ticket) kept() keptTicket { return keptTicket{t.name, t.program, t.scope, t.issuedAt} }

func (cmd *command) keep(name string) {
	kept, fds := keptCommand{keptTicket: cmd.kept(), PID: cmd.pid, Runtime: cmd.runtime, Deadline: cmd.deadline}, []int(nil)
	if cmd.cgroup != nil {
		kept.Cgroup, fds = keptCgroup{cmd.cgroup.Dir.Name(), cmd.cgroup.ID}, keeper.FDs(cmd.cgroup.Files()...)
	}
	cmd.keptAs = name
	cmd.container.saved.Put(name, kept, fds...)
}

// keepLauncher is for whoever holds the launcher's lock.
func (c *container) keepLauncher() {
	c.launcher.command.keep("launched")
	c.saved.Put("launcher", keptLauncher{c.launcher.launchedAt, c.budgets.Processes})
}

// The rest are for whoever holds the container's lock.

func (c *container) keepTickets() {
	var kept []keptTicket
	for _, t := range c.tickets {
		kept = append(kept, t.kept())
	}
	c.saved.Put("tickets", kept)
}

func (c *container) keepProgress() {
	if progress := c.state.Progress(); progress != c.keptStory.progress {
		c.keptStory.progress = progress
		c.saved.Put("progress", progress)
	}
}

// keepFindings leaves counts, and a flood of news, to the look that comes each second. A caller may be waiting for its answer.
func (c *container) keepFindings(hasNews, isUrgent bool) {
	const newsPerSecond, burst = 4, 16
	kept := &c.keptStory
	findings, changes := c.state.Findings()
	if changes == kept.findings {
		return
	}
	if kept.pace == nil {
		kept.pace = rate.NewLimiter(newsPerSecond, burst)
	}
	if isUrgent || now()-kept.findingsAt > time.Second/2 || hasNews && kept.pace.Allow() {
		kept.findings, kept.findingsAt = changes, now()
		c.saved.Put("findings", findings)
	}
}

func (c *container) keepPrograms() {
	if !c.task.IsRecorded {
		return
	}
	if state, size := c.state.Programs(c.keptStory.programs); state != nil {
		c.keptStory.programs = size
		c.saved.Put("programs", state)
	}
}
