package container

import (
	"cmp"
	"errors"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/execs"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/internal/node/enginenames"
	"hardened/internal/node/monitorapi"
	"os"
	"slices"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// teardownDelay lets a launched command's verdict reach its caller before the teardown competes with it for the CPUs.
// Meanwhile the launcher is alone, and no command is admitted.
const teardownDelay = 5 * time.Millisecond

// IsRunning is false from the moment that the container is killed, or its first process has ended.
func (c *Container) IsRunning() bool {
	return !c.host.HasEnded() && c.state.IfRunning(func(*assess.State) {})
}

// Kill is for a container that the runtime has given up, or the sandbox service dismisses.
func (c *Container) Kill(request monitorapi.Request) error {
	if d := request.Dismissal; d != nil {
		c.killAs(func(state *assess.State) { state.Dismiss(d.Cause, d.After, d.By) })
		return nil
	}
	c.abort(cmp.Or(request.Reason, "it was deleted by force, with its state damaged or unfinished"))
	return nil
}

// abort kills the container for a failure of our own, which its verdict then names.
func (c *Container) abort(reason string) {
	c.killAs(func(state *assess.State) { state.Abort(reason) })
}

func (c *Container) killAs(decide func(*assess.State)) {
	c.observe()
	c.state.Apply(decide)
	c.killSurvivors()
}

// killSurvivors is for processes that outlive init, as they can in a shared pid namespace.
func (c *Container) killSurvivors() {
	c.withHost(func() {
		if err := c.host.Kill(); err != nil {
			logrus.Errorf("kill what is left of %s: %v", c.who.ID, err)
		}
	})
}

func (c *Container) followInit() {
	if err := c.host.Wait(); err == nil {
		c.end()
	} else {
		c.abandon()
	}
}

// abandon fixes the verdict before the kill, since followInit may see the exit first.
func (c *Container) abandon() {
	c.state.Locked(func(state *assess.State) {
		state.Lose("the monitor was stopped, and no container runs without one")
	})
	c.end()
}

// end gives the container its verdict, and lets go of it.
func (c *Container) end() {
	c.killSurvivors()
	if c.relay != nil {
		c.relay.Drain()
	}
	c.measure(true)
	c.observePrograms()
	if len(c.egress) > 0 {
		c.egress[0].DenyWaiting()
	}
	var report record.Report
	isFirst := c.state.Locked(func(state *assess.State) {
		report = state.Ending(c.host.Now())
		c.state.End(report, c.recordEnd)
	})
	if isFirst {
		c.release(report)
	}
}

// Return answers with the verdict of a launched command that has ended. After the last, the container's ending
// is on record before its namespaces are torn down, which takes longer than most commands do.
func (c *Container) Return(request monitorapi.Request) (response monitorapi.Response, err error) {
	if request.Return == nil {
		return response, errors.New("an incomplete return")
	}
	defer c.state.Flush()
	ending := c.execs.Retire(*request.Return)
	if members, err := c.cgroup.Members(); err != nil || !slices.Equal(members, []int{c.init.PID}) {
		if len(members) > 1 {
			c.abort("processes of a command that had ended were still running")
		}
		// Otherwise the launcher has died.
		return response, errors.Join(monitorapi.ErrUnknownContainer, c.host.Kill())
	}
	c.measure(false)
	c.observePrograms()
	isRunning := c.state.IfRunning(func(state *assess.State) {
		report := state.Returned(ending)
		response.Reports = []record.Report{report}
		if request.Return.IsLast {
			c.state.End(report, c.recordEnd)
			time.AfterFunc(teardownDelay, func() { c.endLauncher(report) })
		}
	})
	if !isRunning {
		return response, monitorapi.ErrUnknownContainer
	}
	return response, nil
}

func (c *Container) endLauncher(report record.Report) {
	if err := c.init.Kill(); err != nil && !errors.Is(err, unix.ESRCH) {
		logrus.Errorf("end the launcher of %s: %v", c.who.ID, err)
	}
	if c.relay != nil {
		c.relay.Drain()
	}
	c.release(report)
}

// recordEnd writes the last entry, after which no other monitor need know of the container.
func (c *Container) recordEnd(end record.Entry) {
	c.node.Record(underLastName(end))
	_ = os.Remove(c.registrationPath())
	c.saved.Close()
}

// underLastName gives an end the name that the engine has for the container by then, which it may soon forget.
func underLastName(end record.Entry) record.Entry {
	if end.Container.Pod != "" || end.Container.Name == "" {
		return end
	}
	if name := enginenames.Known(layout.RecordsDir).Name(end.Container.ID); name != "" {
		end.Container, end.Report = new(*end.Container), new(*end.Report)
		end.Container.Name, end.Report.Name = name, name
	}
	return end
}

// release lets go of a container whose processes have ended, once its ending is on record.
func (c *Container) release(report record.Report) {
	c.state.Flush()
	c.withHost(func() {}) // waits for a last reading that may be under way
	if report.Verdict != record.Exited && report.Verdict != record.Signaled {
		c.announced.Do(func() { c.announce(report) })
	}
	c.node.remove(c)
	c.state.Throttle.Stop()
	c.resources.Run()
	close(c.ended)
	c.node.unreleased.Done()
}

// announce tells the container's user why it was killed.
func (c *Container) announce(report record.Report) {
	if c.spec.Task.Output.Filter && report.Verdict == record.PolicyViolation {
		report.Reason = "see hardened why" // it may quote the container, and would pass no filter
	}
	notice := execs.KillNotice(report.Verdict, report.Reason)
	c.host.WriteStderr(notice)
	if log := c.files[monitorapi.TerminationLogFile]; log != nil {
		_, _ = log.WriteString(notice + "\n")
	}
}

// announceEarly is for a container that has just been killed for a fatal call. It does not wait for the first process
// to end, since runc's shim then stops reading a terminal. Where there is a relay, its output has to come first.
func (c *Container) announceEarly() {
	var report record.Report
	c.state.Locked(func(state *assess.State) { report = state.Ending(c.host.Now()) })
	if report.Verdict == record.PolicyViolation && c.relay == nil {
		c.announced.Do(func() { c.announce(report) })
	}
}
