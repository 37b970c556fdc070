package monitor

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/internal/egress"
	"hardened/hooks/internal/jail"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/proc"
	"hardened/hooks/internal/relay"
	"hardened/hooks/record"
	"hardened/internal/fdpass"
	"hardened/internal/node/monitorapi"
	"hardened/internal/undo"
	"hardened/policy"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
)

func checkKeptVersion(node keeper.Bucket) error {
	version := keptVersion
	if node.Take("version", &version); version != keptVersion {
		return fmt.Errorf("the last monitor's state has version %d, and this release reads version %d", version, keptVersion)
	}
	node.Put("version", keptVersion)
	return nil
}

// takeOver carries on with the last monitor's containers, and ends those with which it cannot.
func (m *monitor) takeOver(node keeper.Bucket) {
	var tokens []string
	for _, token := range m.shelf.Owners(containerDrawers) {
		if err := m.adopt(token); err == nil {
			tokens = append(tokens, token)
		} else if !errors.Is(err, errUnfinished) {
			m.complain("cannot take over a container: " + err.Error())
		}
	}
	m.programs.ForgetUnclaimed()
	m.endOrphans(tokens)
	go removeHelpers(jail.Orphans(func(name string) bool {
		return !slices.ContainsFunc(tokens, func(token string) bool { return strings.HasPrefix(name, token) })
	}))
	if m.shelf.Cause != "" {
		note := fmt.Sprintf("%s; this one took over %d containers", m.shelf.Cause, len(tokens))
		var aliveAt time.Duration
		if _, ok := node.Take("alive", &aliveAt); ok {
			note += fmt.Sprintf(", after a gap of at most %v", (now() - aliveAt).Round(time.Millisecond))
		}
		m.record(record.Entry{Event: record.EventMonitor, Note: note})
	}
	adopted := m.containers()
	m.adoptListeners()
	for _, c := range adopted {
		c.follow()
		c.lookAgain()
		go c.refresh()
	}
	go func() {
		for _, c := range adopted {
			c.renewPrograms()
		}
	}()
}

func removeHelpers(cgroups []*jail.Cgroup) {
	for _, cgroup := range cgroups {
		cgroup.Remove()
	}
}

var errUnfinished = errors.New("its registration was not finished")

func (m *monitor) adopt(token string) (err error) {
	var (
		acquired undo.Stack
		kept     keptRegistration
		drawer   = m.shelf.Bucket(containerDrawers + token)
	)
	defer acquired.RunIfFailed(&err)
	acquired.Push(drawer.Shut)
	fds, ok := drawer.Take("registration", &kept)
	initFDs, hasInit := drawer.Take("init", nil)
	if !ok || !hasInit {
		fdpass.CloseAll(slices.Concat(fds, initFDs))
		return errUnfinished
	}
	c, r, files := m.newContainer(kept.Request), kept.Request.Registration, monitorapi.Files{}
	c.isAdopted, c.cgroup = true, proc.AdoptCgroup(r.Cgroup, kept.CgroupID, fds)
	for i, name := range kept.Files {
		files[name] = os.NewFile(uintptr(fds[len(c.cgroup.Files())+i]), name)
	}
	acquired.Push(c.cgroup.Close)
	acquired.Push(files.Close)
	c.counters = c.cgroup.Counters(r.MemoryCgroup, r.TasksCgroup)
	if c.init, err = proc.AdoptProcess(kept.InitPID, initFDs); err != nil {
		return err
	}
	acquired.Push(c.init.Close)
	if c.attachment, err = m.programs.Adopt(c.cgroup.ID, r); err != nil {
		return fmt.Errorf("%s: %w", c.state.Container.ID, err)
	}
	acquired.Push(c.attachment.Forget)
	acquired.Push(c.closeEgress)
	if err := c.adoptStory(); err != nil {
		return err
	}
	c.takeFiles(files)
	// The last monitor may have died with a command's cgroup just made, or not yet removed.
	c.cgroup.RemoveEmptyChildren(commandCgroups)
	for _, s := range c.scopes {
		s.cgroup.RemoveEmptyChildren(commandCgroups)
	}
	m.add(c)
	if relayFDs, ok := c.saved.Take("relay", nil); ok {
		if c.relay, err = relay.Adopt(c.forRelay(), relayFDs); err != nil {
			m.remove(c)
		}
	}
	return err
}

// adoptStory holds the lock, since a gate may start at once.
func (c *container) adoptStory() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.buildEgress(); err != nil {
		return err
	}
	if err := c.startRecording(); err != nil {
		return err
	}
	var (
		progress = c.state.Progress()
		findings assess.Findings
		programs behaviour.State
		tickets  []keptTicket
		launched keptLauncher
	)
	for name, part := range map[string]any{"progress": &progress, "findings": &findings, "programs": &programs, "tickets": &tickets} {
		c.saved.Take(name, part)
	}
	c.state.Restore(progress, findings, programs)
	c.throttle.setCap(c.state.Limits.MilliCPUs)
	for _, t := range tickets {
		c.tickets[t.Name] = t.ticket()
	}
	if _, ok := c.saved.Take("launcher", &launched); ok {
		c.launcher.launchedAt, c.budgets.Processes = launched.LaunchedAt, launched.Processes
		c.launcher.command = c.restoreCommand("launched")
	}
	return nil
}

// adoptGatehouse needs no rules for a container that has ended, whose cgroup may be gone.
func (c *container) adoptGatehouse(of egress.Container) (*egress.Controller, error) {
	g, err := egress.Adopt(of)
	if c.init.HasEnded() {
		return g, nil
	}
	return g, err
}

func (t keptTicket) ticket() ticket { return ticket{t.Name, t.Program, t.Scope, t.IssuedAt} }

// adoptCommand returns nil unless the last monitor had placed the command.
func (c *container) adoptCommand(name string) (cmd *command) {
	if c.isAdopted {
		c.locked(func() { cmd = c.restoreCommand(name) })
		c.lookAgain()
	}
	return cmd
}

// restoreCommand is for whoever holds the lock.
func (c *container) restoreCommand(name string) *command {
	var kept keptCommand
	fds, ok := c.saved.Take(name, &kept)
	if !ok {
		return nil
	}
	cmd := &command{ticket: kept.ticket(), container: c, pid: kept.PID, keptAs: name, runtime: kept.Runtime, deadline: kept.Deadline}
	if len(fds) > 0 {
		cmd.cgroup, c.commands[cmd] = proc.AdoptCgroup(kept.Cgroup.Path, kept.Cgroup.ID, fds), true
	}
	return cmd
}

func (m *monitor) adoptListeners() {
	kept := m.listeners.kept
	for _, name := range kept.Names() {
		l := listener{kept: kept}
		if fds, ok := kept.Take(name, &l); ok {
			l.Listener = proc.Listener{FD: fds[0], Memory: fds[1]}
			m.route(l)
		}
	}
}

// renewPrograms is in no hurry: the last monitor's programs are in force until then.
func (c *container) renewPrograms() {
	c.locked(func() {
		err := c.monitor.programs.Renew(c.cgroup.Dir, c.rules, c.task)
		for _, s := range c.scopes {
			err = errors.Join(err, c.monitor.programs.Renew(s.cgroup.Dir, c.rules, policy.Task{}))
		}
		if err != nil && !c.init.HasEnded() {
			logrus.Errorf("%s stays under the last monitor's egress programs: %v", c.state.Container.ID, err)
		}
	})
}
