package egress

import (
	"context"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/jail"
	"time"

	"github.com/sirupsen/logrus"
)

const (
	configureTimeout = 20 * time.Second
	shortestPause    = 100 * time.Millisecond
	longestPause     = 10 * time.Second
)

// The keeper's items. The second is there while a gate has connections.
const (
	gateItem = "gate"
	busyItem = "busy"
)

// gateMemory follows the container's limit, so that a small container cannot make the node hold much. With the
// default limit there is room for all of a gate's limits at once. Most of that is for HTTP/2, where net/http takes
// up to 512 KiB for each upload and keeps several copies of each header.
func (c *Controller) gateMemory() int64 {
	const least, most = 256 << 20, 1 << 30
	return min(max(2*c.container.Memory, least), most)
}

// superviseGate starts a gate at the container's first packet, and again at the next one if it dies.
// Meanwhile nothing passes by name.
func (c *Controller) superviseGate() {
	cgroup := jail.Cgroup{Name: c.container.Token, Memory: c.gateMemory(), Filter: c.container.Programs.ConfineGate}
	defer cgroup.Remove()
	c.resumeGate(&cgroup)
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		err := c.sockets.awaitTraffic(c.ctx)
		started := time.Now()
		if err == nil {
			err = c.runGate(&cgroup, c.spawn)
		}
		if c.ctx.Err() != nil {
			return
		}
		if err != nil {
			c.reportEnd(err)
		}
		if time.Since(started) > longestPause {
			pause = shortestPause
		}
		select {
		case <-c.ctx.Done():
		case <-time.After(pause):
		}
	}
}

// resumeGate serves the last monitor's gate, if there is one. That leaves as soon as it has no connection.
func (c *Controller) resumeGate(cgroup *jail.Cgroup) {
	_, c.isBusy = c.container.Saved.Take(busyItem, nil)
	defer c.setBusy(false)
	var saved savedProcess
	fds, ok := c.container.Saved.Take(gateItem, &saved)
	if !ok && c.isBusy { // the gates of earlier releases end with their monitor
		c.container.Refused(gateapi.Refusal{Cause: gateapi.GateEnded, Detail: "the monitor died or was replaced"})
	}
	if !ok {
		return
	}
	err := c.runGate(cgroup, func() (*process, error) { return saved.adopt(fds) })
	if err != nil && c.ctx.Err() == nil {
		c.reportEnd(err)
	}
}

func (c *Controller) reportEnd(err error) {
	logrus.Errorf("the gate of %s: %v", c.container.ID, err)
	c.container.Note(fmt.Sprintf("the gate ended, and is started again at the next packet: %v", err))
	c.container.Refused(gateapi.Refusal{Cause: gateapi.GateEnded, Detail: fmt.Sprint(err)})
}

// runGate returns nil only for a gate that has left of its own accord.
func (c *Controller) runGate(cgroup *jail.Cgroup, obtain func() (*process, error)) error {
	kills := cgroup.MemoryKills()
	p, err := c.startGate(cgroup, obtain)
	if p == nil {
		return err
	}
	defer p.close()
	defer context.AfterFunc(c.ctx, p.kill)()
	if err == nil {
		c.answerQuestions(p.questions)
		c.setBusy(false)
	}
	p.kill()
	c.mu.Lock()
	c.gate = nil
	c.mu.Unlock()
	c.container.Saved.Drop(gateItem)
	err = errors.Join(err, p.wait())
	switch {
	case p.hasLeft():
		return nil
	case cgroup.MemoryKills() > kills:
		return fmt.Errorf("it was killed for holding more than %d MiB", c.gateMemory()>>20)
	}
	return err
}

// startGate returns a process if there is one, even with an error. It holds the lock throughout,
// so that a container which ends at once still has its bytes delivered.
func (c *Controller) startGate(cgroup *jail.Cgroup, obtain func() (*process, error)) (*process, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, err := obtain()
	if err != nil {
		return p, err
	}
	// It does nothing until it has its config, so all its sockets are made in the cgroup.
	if err := cgroup.Admit(p.PID); err != nil {
		return p, err
	}
	p.save(c.container.Saved)
	if err := p.connect(); err != nil {
		return p, err
	}
	c.gate = p
	node, _ := ownAddresses()
	return p, p.configure(gateapi.Config{
		Egress: c.egress(), Names: c.names.NameService, NodeAddrs: node, CA: c.caKeys,
		SocketPairs: len(c.sockets.files) / 2, SYNSockets: len(c.sockets.syns),
	}, configureTimeout)
}

func (c *Controller) setBusy(isBusy bool) {
	if isBusy == c.isBusy {
		return
	}
	c.isBusy = isBusy
	if isBusy {
		c.container.Saved.Put(busyItem, nil)
	} else {
		c.container.Saved.Drop(busyItem)
	}
}
