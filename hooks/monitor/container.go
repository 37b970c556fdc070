package monitor

import (
	"errors"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/egress"
	"hardened/hooks/internal/jail"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/proc"
	"hardened/hooks/internal/relay"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/internal/plaintext"
	"hardened/policy"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/time/rate"
)

// container is a live container in the monitor's care.
type container struct {
	monitor        *monitor
	token          string
	saved          keeper.Bucket
	isAdopted      bool
	rules          policy.Egress
	task           policy.Task
	budgets        policy.Budgets
	allowlists     policy.Allowlists
	rulesets       monitorapi.Files // held for each exec, since they name the very files that were there at the start
	init           *proc.Process
	cgroup         *proc.Cgroup
	counters       proc.Counters
	terminationLog *os.File // nil outside Kubernetes
	guestReport    *os.File // nil unless it runs under gVisor
	attachment     *bpf.Attachment
	egress         *egress.Controller
	scopes         map[string]*scope
	relay          *relay.Relay // nil unless the profile limits or filters output
	forks          forkQueue
	launcher       launcher
	ended          chan struct{} // closed once the ending is recorded
	wake           chan struct{} // for keepBudgets

	throttle *throttle
	denials  *rate.Limiter
	routine  ration

	mu        sync.Mutex
	state     *assess.State
	keptStory keptStory
	tickets   map[string]ticket
	commands  map[*command]bool // those that have a time limit
	isKilled  bool
	isOver    bool
}

func now() time.Duration { return proc.Now() }

// locked runs a change to the story, unless the story is over.
func (c *container) locked(change func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	isLive := !c.isOver
	if isLive {
		change()
	}
	return isLive
}

func (c *container) record(entries ...record.Entry) {
	for _, entry := range entries {
		entry.Container = &c.state.Container
		c.monitor.record(entry)
	}
}

// apply makes a change to the story, records its news, and kills the container if it must now die.
// It reports whether the container runs on.
func (c *container) apply(change func()) (runsOn bool) {
	c.locked(func() {
		change()
		c.review()
		runsOn = !c.isKilled
	})
	return runsOn
}

// review is for whoever holds the lock.
func (c *container) review() {
	news, reason := c.state.Review(now())
	c.keepProgress() // before a kill, whose reason could not always be found again
	if reason != "" {
		c.kill(reason, news...)
	} else {
		c.record(news...)
	}
	c.keepFindings(len(news) > 0, reason != "")
}

func (c *container) refresh() {
	// Whoever holds the lock may be waiting for the audit log's disk. The kill does not wait with it.
	if seen, err := c.attachment.Observe(); err == nil && seen.IsFatal() {
		_ = c.cgroup.Kill()
	}
	c.apply(func() { c.observe() })
}

// observe brings the story up to date with the kernel's programs. The caller holds the lock.
func (c *container) observe() assess.Observation {
	seen, err := c.attachment.Observe()
	if err = errors.Join(err, c.observeGuest(&seen)); err != nil {
		c.state.Lose("the monitor cannot read the kernel's record of it: " + err.Error())
	} else {
		c.state.Observe(now(), seen)
	}
	return seen
}

// kill acts first, and then records the evidence and the kill. The caller holds the lock.
func (c *container) kill(reason string, evidence ...record.Entry) {
	if !c.isKilled {
		c.isKilled = true
		if err := c.cgroup.Kill(); err != nil {
			c.isKilled, reason = false, reason+"; the kill failed: "+err.Error()
		}
		evidence = append(evidence, record.Entry{Event: record.EventKill, Note: reason})
	}
	c.record(evidence...)
}

// abort kills the container for a failure of our own, which its verdict then names.
func (c *container) abort(reason string) {
	c.apply(func() {
		c.observe()
		c.state.Abort(reason)
		c.keepProgress()
		c.kill(reason)
	})
}

func (c *container) report() (report record.Report, isLive bool) {
	holding := c.counters.Holding()
	c.measure(true)
	c.observePrograms()
	isLive = c.locked(func() {
		report, holding.IsPaused = c.state.Report(now()), c.state.IsPaused()
		report.Holding = &holding
	})
	return report, isLive
}

func (c *container) followInit() {
	if err := c.init.Wait(); err == nil {
		c.end()
	} else {
		c.abandon()
	}
}

// abandon fixes the verdict before the kill, since followInit may see the exit first.
func (c *container) abandon() {
	c.locked(func() { c.state.Lose("the monitor was stopped, and no container runs without one") })
	c.end()
	<-c.ended
}

// end closes the story with a verdict, and lets go of the container.
func (c *container) end() {
	// In a shared pid namespace processes can outlive init. None may outlive its supervision.
	c.locked(func() {
		if err := c.cgroup.Kill(); err != nil {
			logrus.Errorf("kill what is left of %s: %v", c.state.Container.ID, err)
		}
	})
	if c.relay != nil {
		c.relay.Drain()
	}
	c.measure(true)
	c.observePrograms()
	var report record.Report
	if c.locked(func() { report = c.state.Ending(now()); c.closeStory(report) }) {
		c.release(report)
	}
}

// closeStory is for whoever holds the lock, and must then release the container.
func (c *container) closeStory(report record.Report) {
	c.isOver = true
	end := record.Entry{Event: record.EventEnd, Container: &c.state.Container, Report: &report, Note: c.routine.remark()}
	c.monitor.record(underLastName(end))
	c.dropRegistration()
	c.saved.Shut()
}

// release lets go of a container whose processes have ended.
func (c *container) release(report record.Report) {
	if report.Verdict != record.Exited && report.Verdict != record.Signaled {
		if c.task.Output.Filter && report.Verdict == record.PolicyViolation {
			report.Reason = "see hardened why" // it may quote the container, and would pass no filter
		}
		c.init.Say(lastWord(report))
		if c.terminationLog != nil {
			_, _ = c.terminationLog.WriteString(lastWord(report) + "\n")
		}
	}
	if c.terminationLog != nil {
		_ = c.terminationLog.Close()
	}
	c.monitor.releases.Add(1)
	defer c.monitor.releases.Done()
	c.monitor.remove(c)
	c.throttle.stop()
	c.closeEgress()
	c.rulesets.Close()
	_ = c.guestReport.Close()
	if c.relay != nil {
		c.relay.Close()
	}
	if c.isAdopted {
		go removeHelpers(jail.Orphans(func(name string) bool { return strings.HasPrefix(name, c.token) }))
	}
	c.attachment.Forget()
	c.cgroup.Close()
	c.init.Close()
	close(c.ended)
}

// lastWord is the line that a killed container's stderr gets.
func lastWord(report record.Report) string {
	return plaintext.Line("hardened: killed (" + string(report.Verdict) + "): " + report.Reason)
}

func (c *container) awaitEnd(patience time.Duration) error {
	select {
	case <-c.ended:
		return nil
	case <-time.After(patience):
		return errors.New("the container's init has not ended")
	}
}
