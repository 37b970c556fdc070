package monitor

import (
	"errors"
	"hardened/hooks/internal/gatehouse"
	"hardened/hooks/internal/kernel"
	"hardened/hooks/internal/story"
	"hardened/hooks/internal/watch"
	"hardened/hooks/record"
	"hardened/internal/monitorapi"
	"hardened/internal/plaintext"
	"hardened/policy"
	"os"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"
)

// container is a live container in the monitor's care.
type container struct {
	monitor        *monitor
	token          string
	init           *watch.Init
	cgroup         *watch.Cgroup
	memoryCgroup   string
	terminationLog *os.File // nil outside Kubernetes
	attachment     *kernel.Attachment
	gatehouse      *gatehouse.Gatehouse
	throttle       *rate.Limiter
	ended          chan struct{} // closed once the ending is recorded

	mu       sync.Mutex
	story    story.Story
	isKilled bool
	isOver   bool
}

// now reads the clock that the BPF programs read.
func now() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t)
	return time.Duration(t.Nano())
}

// ifLive runs a change to the story, unless the story is over.
func (c *container) ifLive(change func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	isLive := !c.isOver
	if isLive {
		change()
	}
	return isLive
}

func (c *container) note(entries ...record.Entry) {
	for _, entry := range entries {
		entry.Container = &c.story.Container
		c.monitor.note(entry)
	}
}

// admit records a start, an exec or an update. If it cannot, the runtime does not go ahead.
func (c *container) admit(request monitorapi.Request) error {
	if request.Operation == monitorapi.Start {
		if err := c.gatehouse.Open(); err != nil {
			return err
		}
	}
	err := errUnknown
	c.ifLive(func() {
		if c.isKilled {
			return
		}
		err = c.monitor.audit.Append(record.Entry{
			Event: record.Event(request.Operation), Container: &c.story.Container,
			Program: request.Program, Limits: request.Limits, Changes: request.Changes,
		})
		if err == nil && request.Operation == monitorapi.Start {
			c.story.Start(now(), c.cgroup.CPU())
		}
		if err == nil && request.Limits != nil {
			c.story.Limits = *request.Limits
		}
	})
	return err
}

func (c *container) refusedExec(refusal policy.Refusal) {
	c.ifLive(func() { c.story.RefusedExec(refusal) })
}

func (c *container) denyCalls(listener int) {
	if err := watch.DenyCalls(listener, c.throttle, func(number int) {
		c.ifLive(func() { c.note(c.story.WatchedCall(kernel.Arch.Name(number))...) })
	}); err != nil {
		logrus.Errorf("watched calls of %s go unrecorded: %v", c.story.Container.ID, err)
	}
}

func (c *container) refresh() {
	// Whoever holds the lock may be waiting for the audit log's disk. The kill does not wait with it.
	if seen, err := c.attachment.Observe(); err == nil && seen.FatalCall != "" {
		_ = c.cgroup.Kill()
	}
	c.ifLive(func() { c.observe(false) })
}

// observe brings the story up to date, and kills the container if it must die. The caller holds the lock.
func (c *container) observe(withUsage bool) {
	seen, err := c.attachment.Observe()
	if err != nil {
		c.kill("the monitor cannot read the kernel's record of it: " + err.Error())
		return
	}
	if withUsage {
		seen.CPU, seen.MemoryPeak = max(seen.CPU, c.cgroup.CPU()), max(seen.MemoryPeak, watch.MemoryPeak(c.memoryCgroup))
	}
	news := c.story.Observe(seen)
	if reason := c.story.KillReason(); reason != "" {
		c.kill(reason, news...)
	} else {
		c.note(news...)
	}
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
	c.note(evidence...)
}

func (c *container) report() (report record.Report, isLive bool) {
	isLive = c.ifLive(func() {
		c.observe(true)
		report = c.story.Report(now())
	})
	return report, isLive
}

func (c *container) followInit() {
	if err := c.init.Wait(); err == nil {
		c.end(c.story.Ending)
	} else {
		c.abandon()
	}
}

func (c *container) abandon() {
	c.end(c.story.Abandoned)
	<-c.ended
}

// end closes the story with a verdict, and lets go of the container.
func (c *container) end(conclude func(now time.Duration) record.Report) {
	var report record.Report
	if !c.ifLive(func() {
		// In a shared pid namespace processes can outlive init. None may outlive its supervision.
		if err := c.cgroup.Kill(); err != nil {
			logrus.Errorf("kill what is left of %s: %v", c.story.Container.ID, err)
		}
		c.observe(true)
		report, c.isOver = conclude(now()), true
		c.note(record.Entry{Event: record.EventEnd, Report: &report})
	}) {
		return
	}
	if report.Verdict != record.Exited && report.Verdict != record.Signaled {
		c.init.Say(lastWord(report))
		if c.terminationLog != nil {
			_, _ = c.terminationLog.WriteString(lastWord(report) + "\n")
		}
	}
	if c.terminationLog != nil {
		_ = c.terminationLog.Close()
	}
	c.monitor.remove(c)
	c.gatehouse.Close()
	c.dropRegistration()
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
