package gate

import (
	"context"
	"errors"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/egress/tcprelay"
	"hardened/internal/linux"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// slotTimeout is how long a connection over the limit waits for another to end.
	slotTimeout = time.Second
	// orphanTimeout is how long an orphan has to deliver what its client sent, once its slot is wanted.
	orphanTimeout = 5 * time.Second
	sweepInterval = 100 * time.Millisecond
	idleDelay     = time.Second
)

// clients are the connections from the container. A client that closes and one that only half-closes send the same
// FIN. So a silent server would hold the slot of either, unless the gate asked which connections are orphans: those
// that no process has open any more.
type clients struct {
	served, waiting slots
	sweeps          rate.Sometimes

	mu        sync.Mutex
	listeners []*net.TCPListener
	// open has, for each connection, what cuts it. That is nil once it is known to be an orphan.
	open map[*net.TCPConn]context.CancelFunc
	// idle runs out a while after the last of them has ended.
	idle *time.Timer
}

func (g *gate) acceptConnections(listener *net.TCPListener) {
	for {
		client, err := listener.AcceptTCP()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		tcprelay.ResetUnlessClosed(client)
		ctx, remove := g.clients.add(client)
		g.clients.waiting <- struct{}{} // further ones wait in the listener's queue
		go func() {
			defer remove()
			hasSlot := g.awaitSlot()
			g.clients.waiting.release()
			if !hasSlot {
				g.overLimit("%d connections at once", gateapi.MaxConnections)
				return
			}
			defer g.clients.served.release()
			g.limitBuffers(client)
			g.serve(ctx, client)
		}()
	}
}

// add returns a context whose end resets the client. So does remove, unless the client has been closed in good order.
func (c *clients) add(client *net.TCPConn) (ctx context.Context, remove func()) {
	ctx, cut := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { tcprelay.Reset(client) })
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[client] = cut
	return ctx, func() {
		cut()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.open, client)
		if len(c.open) == 0 {
			c.idle.Reset(idleDelay)
		}
	}
}

// reportIdle holds the lock, so that the monitor hears of a new connection only afterwards.
func (g *gate) reportIdle() {
	g.clients.mu.Lock()
	defer g.clients.mu.Unlock()
	if len(g.clients.open) == 0 {
		_, _ = g.monitor.Ask(gateapi.Question{IsIdle: true})
	}
}

func (g *gate) awaitSlot() bool {
	if g.clients.served.take() {
		return true
	}
	for began := time.Now(); ; {
		g.clients.sweeps.Do(g.endOrphans)
		if g.clients.served.takeWithin(sweepInterval) {
			return true
		}
		waited := time.Since(began)
		if waited > slotTimeout+orphanTimeout || waited > slotTimeout && !g.clients.hasOrphans() {
			return g.clients.served.take()
		}
	}
}

// endOrphans lets each orphan end as soon as its server has all that the client sent.
func (g *gate) endOrphans() {
	c := &g.clients
	c.mu.Lock()
	open := maps.Clone(c.open)
	c.mu.Unlock()
	for client, cut := range open {
		if cut == nil || !g.isOrphan(client) {
			continue
		}
		c.mu.Lock()
		if c.open[client] != nil {
			c.open[client] = nil
		}
		c.mu.Unlock()
		_ = client.CloseWrite() // so its relay waits for no answer
		time.AfterFunc(orphanTimeout, cut)
	}
}

func (g *gate) isOrphan(client *net.TCPConn) bool {
	if !linux.IsReadable(client) { // an orphan has left a FIN, or data before one
		return false
	}
	if linux.HasHungUp(client) {
		return true
	}
	answer, _ := g.monitor.Ask(gateapi.Question{IsOrphan: peerOf(client)})
	return answer.Is
}

func (c *clients) hasOrphans() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cut := range c.open {
		if cut == nil {
			return true
		}
	}
	return false
}

// drain delivers what a container sent just before its end, as its kernel would have.
func (g *gate) drain() {
	hasQueue := func(listener *net.TCPListener) bool { return linux.IsReadable(listener) }
	for began := time.Now(); time.Since(began) < gateapi.DrainTimeout; time.Sleep(time.Millisecond) {
		isQueued := slices.ContainsFunc(g.clients.listeners, hasQueue)
		g.endOrphans()
		if !isQueued && !g.clients.hasOrphans() {
			return
		}
	}
}
