package gate

import (
	"context"
	"errors"
	"hardened/hooks/internal/egress/gateapi"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"
)

// acceptTimeout is how long a server's connection is kept for a client that may have given up.
const acceptTimeout = 10 * time.Second

// errRefused is for a connection that fails as one to a closed port does. Any other is accepted, and then reset.
var errRefused = errors.New("refused")

// arrivals are the connections that have sent their SYN and are not served yet. The gate connects to the server
// first, so that the client's connect tells the truth about it.
type arrivals struct {
	mu       sync.Mutex
	byCaller map[netip.AddrPort]*arrival
	// count includes those whose caller's port has been used again.
	count int
}

type arrival struct {
	caller   netip.AddrPort
	sequence uint32
	// open waits for the one attempt to make the flow.
	open                func() (*flow, error)
	isAccepted, isEnded bool
}

func (g *gate) screenSYNs(socket *net.IPConn) {
	for segment := make([]byte, 128); ; {
		size, from, err := socket.ReadFromIP(segment)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		if err != nil {
			continue
		}
		address, _ := netip.AddrFromSlice(from.IP)
		s, ok := parseSYN(socket, address.Unmap(), segment[:size])
		if !ok {
			continue
		}
		if a := g.arrive(s.from, &s); a != nil {
			go g.screen(s, a)
		} else {
			s.release() // the limit on connections applies once it is accepted
		}
	}
}

// screen runs for each time that the client sends its SYN.
func (g *gate) screen(s syn, a *arrival) {
	f, err := a.open()
	if errors.Is(err, errRefused) {
		g.arrivals.end(a)
		g.clients.idle.Reset(idleDelay)
		s.refuse()
		return
	}
	s.release()
	time.AfterFunc(acceptTimeout, func() {
		if g.arrivals.end(a) && f != nil {
			f.dropEarly()
		}
	})
}

// arrive finds a caller's arrival, or adds it. The SYN is nil for a connection that has been accepted. With one,
// the result is nil if there is no room.
func (g *gate) arrive(caller netip.AddrPort, s *syn) *arrival {
	g.wasUsed.Store(true)
	all := &g.arrivals
	all.mu.Lock()
	defer all.mu.Unlock()
	known := all.byCaller[caller]
	switch {
	case known == nil:
	case s == nil && !known.isAccepted:
		known.isAccepted = true
		return known
	case s != nil && (known.sequence == 0 || known.sequence == s.sequence()):
		return known
	}
	delete(all.byCaller, caller)
	if s != nil && all.count+len(g.clients.served) >= gateapi.MaxConnections {
		return nil
	}
	a := &arrival{caller: caller, isAccepted: s == nil}
	a.open = sync.OnceValues(func() (*flow, error) { return g.open(context.Background(), caller) })
	if s != nil {
		a.sequence = s.sequence()
	}
	all.byCaller[caller] = a
	all.count++
	return a
}

// end reports whether it is the first to end the arrival.
func (all *arrivals) end(a *arrival) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if a.isEnded {
		return false
	}
	a.isEnded = true
	all.count--
	if all.byCaller[a.caller] == a {
		delete(all.byCaller, a.caller)
	}
	return true
}

func (all *arrivals) isEmpty() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.count == 0
}
