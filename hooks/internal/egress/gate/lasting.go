package gate

import (
	"context"
	"errors"
	"hardened/hooks/internal/egress/gateapi"
	"net"
	"net/netip"
	"time"

	"github.com/miekg/dns"
)

// restTime is how long a lasting sandbox's gate stays with nothing to do, at the least. The most is twice that.
const restTime = 5 * time.Second

// route is the way out for a lasting sandbox's gate, which is in a network namespace that has only a loopback.
type route interface {
	DialServer(context.Context, gateapi.Server) (*net.TCPConn, error)
	Forward(gateapi.Query) ([]byte, error)
}

func (g *gate) connect(ctx context.Context, server gateapi.Server) (*net.TCPConn, error) {
	if g.route == nil || gateapi.IsSandboxes(server.Address.Addr()) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", server.Address.String())
		if err != nil {
			return nil, err
		}
		return conn.(*net.TCPConn), nil
	}
	conn, err := g.route.DialServer(ctx, server)
	if errors.Is(err, gateapi.ErrRefused) {
		return nil, errors.Join(errDenied, errRefused)
	}
	return conn, err
}

// forward has the monitor ask a resolver.
func (g *gate) forward(query *dns.Msg, to netip.AddrPort, network string, timeout time.Duration) (*dns.Msg, error) {
	message, err := query.Pack()
	if err != nil {
		return nil, err
	}
	if !g.forwarding.takeWithin(timeout) {
		g.overLimit("%d queries to the resolver at once", gateapi.MaxQueries)
		return nil, errTooManyNames
	}
	defer g.forwarding.release()
	message, err = g.route.Forward(gateapi.Query{Resolver: to, Network: network, Message: message, Timeout: timeout})
	if err != nil {
		return nil, err
	}
	reply := new(dns.Msg)
	if err := reply.Unpack(message); err != nil || reply.Id != query.Id {
		return reply, errors.New("the resolver gave no valid answer")
	}
	return reply, nil
}

// awaitRest returns once the first monitor has gone. For a lasting sandbox, a while with no traffic will do too.
func (g *gate) awaitRest(monitorGone <-chan struct{}) {
	var ticks <-chan time.Time
	if g.route != nil {
		ticks = time.Tick(restTime)
	}
	for {
		select {
		case <-monitorGone:
			return
		case <-ticks:
			if !g.wasUsed.Swap(false) && g.isIdle() {
				return
			}
		}
	}
}
