package monitor

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/internal/undo"
	"hardened/policy"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"
)

// register takes charge of a container whose init is waiting to start. It takes the files that it keeps out of the request.
func (m *monitor) register(request monitorapi.Request) (err error) {
	r := request.Registration
	if r == nil || r.Profile == nil || request.Limits == nil || !filepath.IsLocal(request.Token) || request.Files[monitorapi.InitFile] == nil {
		return errors.New("an incomplete registration")
	}
	c := m.newContainer(request)
	var acquired undo.Stack
	defer acquired.RunIfFailed(&err)
	acquired.Push(c.saved.Shut)

	pidfd, err := unix.FcntlInt(request.Files[monitorapi.InitFile].Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if c.init, err = proc.NewProcess(pidfd); err != nil {
		return err
	}
	acquired.Push(c.init.Close)
	if c.cgroup, err = proc.OpenCgroup(r.Cgroup); err != nil {
		return err
	}
	acquired.Push(c.cgroup.Close)
	c.counters = c.cgroup.Counters(r.MemoryCgroup, r.TasksCgroup)
	// On a hybrid node libcontainer ignores a failure to join cgroup v2, where the egress programs are.
	if members, err := c.cgroup.Members(); err != nil || !slices.Equal(members, []int{c.init.PID}) {
		return errors.Join(fmt.Errorf("the container's init is not alone in the cgroup %s", r.Cgroup), err)
	}
	if c.attachment, err = m.programs.Attach(c.cgroup.Dir, c.cgroup.ID, c.init.PID, r); err != nil {
		return err
	}
	acquired.Push(c.attachment.Forget)
	acquired.Push(c.closeEgress)
	if err := c.buildEgress(); err != nil {
		return err
	}
	if err := c.startRecording(); err != nil {
		return err
	}
	if (policy.Terms{Limits: *request.Limits, Task: r.Task}).HasRelay() {
		if err := c.startRelay(); err != nil {
			return fmt.Errorf("start the relay for its output: %w", err)
		}
		acquired.Push(func() { c.relay.Drain(); c.relay.Close() })
		c.followCPUCap()
	}
	var first *listener
	if !r.HasNoListener {
		l, err := m.listeners.collect(c.token)
		if err != nil {
			return err
		}
		first = &l
		acquired.Push(l.drop)
	}
	if err := c.saveRegistration(); err != nil {
		return err
	}
	acquired.Push(c.dropRegistration)
	if err := m.audit.Append(record.Entry{
		Event: record.EventCreate, Container: &request.Container, Program: request.Program, Limits: request.Limits, Changes: request.Changes,
	}); err != nil {
		return err
	}

	c.takeFiles(request.Files)
	cmd := c.newCommand(c.init.PID, ticket{scope: r.Task.FirstScope()})
	if first != nil {
		cmd.keep(first.commandName())
	}
	c.keepRegistration(request)
	if m.add(c); first != nil {
		go cmd.serve(*first)
	}
	c.follow()
	return nil
}

func (m *monitor) newContainer(request monitorapi.Request) *container {
	r := request.Registration
	return &container{
		monitor: m, token: request.Token, saved: m.shelf.Bucket(containerDrawers + request.Token),
		rules: r.Egress, task: r.Task, allowlists: r.Allowlists, budgets: request.Limits.Budgets, scopes: map[string]*scope{},
		throttle: newThrottle(request.Limits.MilliCPUs), denials: rate.NewLimiter(deniedCalls, deniedCalls),
		ended: make(chan struct{}), wake: make(chan struct{}, 1),
		state: assess.New(request.Container, r.Profile, *request.Limits, request.Changes), tickets: map[string]ticket{}, commands: map[*command]bool{},
	}
}

func (c *container) takeFiles(files monitorapi.Files) {
	c.guestReport = files.Take(monitorapi.TallyFile)
	c.terminationLog, c.rulesets = files.Take(monitorapi.TerminationLogFile), monitorapi.Files{}
	for name := range files {
		if monitorapi.IsRulesetFile(name) {
			c.rulesets[name] = files.Take(name)
		}
	}
}

func (c *container) follow() {
	go c.followInit()
	go c.keepBudgets()
	if c.task.IsRecorded {
		go c.followPrograms()
	}
}
