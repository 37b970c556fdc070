package egress

import (
	"context"
	"errors"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/internal/fdpass"
	"net"
	"os"
	"slices"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sys/unix"
)

const longestQuery = 10 * time.Second

// forwardQuery returns a socket on which the gate will get a resolver's reply. It is closed without one after the
// query's time. The gate gets no UDP socket of the node's, since no filter would stop it from sending anywhere.
func (c *Controller) forwardQuery(query gateapi.Query) ([]*os.File, error) {
	switch {
	case !slices.Contains(c.names.Servers, query.Resolver), query.Network != "udp" && query.Network != "tcp":
		return nil, errors.New("not a resolver of this sandbox's")
	case len(c.querying) == cap(c.querying):
		return nil, errors.New("too many queries at once")
	case c.refusesAsService(query.Resolver):
		return nil, errors.New("the resolver's address is the sandbox service's")
	}
	gate, theirs, err := fdpass.SocketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	c.querying <- struct{}{}
	c.running.Go(func() {
		defer gate.Close()
		reply, err := c.exchange(query)
		<-c.querying // before the gate learns that it may ask again
		switch {
		case err == nil:
			_, _ = gate.Write(reply)
		case !os.IsTimeout(err):
			_, _ = gate.Write([]byte{0}) // which is no reply, and does not look like a time-out
		}
	})
	return []*os.File{theirs}, nil
}

// exchange parses neither the query nor the reply.
func (c *Controller) exchange(query gateapi.Query) ([]byte, error) {
	ctx, cancel := context.WithTimeout(c.ctx, min(query.Timeout, longestQuery))
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, query.Network, query.Resolver.String())
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Unix(1, 0)) })
	conn := &dns.Conn{Conn: socket}
	if _, err := conn.Write(query.Message); err != nil {
		return nil, err
	}
	reply := make([]byte, query.LongestReply())
	size, err := conn.Read(reply)
	return reply[:size], err
}
