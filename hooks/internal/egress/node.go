package egress

import (
	"context"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/egress/tcprelay"
	"hardened/internal/linux"
	"hardened/policy"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
)

const (
	nodeDialTimeout = 30 * time.Second
	// maxRelayed has room for a connection from each client, and for one from each request and its model check.
	maxRelayed = 3 * gateapi.MaxConnections
)

// connectToNode relays a gate's bytes to a server of the operator's.
// Handing over a socket of the node's would let the gate connect it anywhere.
func (c *Controller) connectToNode(address string) ([]*os.File, error) {
	if !slices.Contains(c.container.Egress.NodeServers(), address) {
		return nil, errors.New("not a server of this profile's")
	}
	if len(c.relayed) == cap(c.relayed) {
		limit := fmt.Sprintf("%d connections to mocks, the proxy and the judge at once", maxRelayed)
		c.container.Refused(gateapi.Refusal{Cause: gateapi.OverLimit, Detail: limit})
		return nil, errors.New("more than " + limit)
	}
	gate, theirs, err := c.pairs.next()
	if err != nil {
		c.warn(err)
		return nil, err
	}
	c.relayed <- struct{}{}
	c.running.Go(func() {
		defer func() { <-c.relayed }()
		defer tcprelay.Reset(gate)
		c.relay(gate, address)
	})
	return []*os.File{theirs}, nil
}

func (c *Controller) relay(gate *net.TCPConn, address string) {
	ctx, cut := context.WithCancel(context.Background())
	defer cut()
	go c.cutIfStuck(ctx, gate, cut)
	dialer := net.Dialer{Timeout: nodeDialTimeout, Control: refuseForbidden}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		c.warn(err)
		return
	}
	server := conn.(*net.TCPConn)
	tcprelay.ResetUnlessClosed(server)
	tcprelay.Run(ctx, gate, server, nil)
}

// cutIfStuck is for a server that does not take the last of what a gate sent. It is given a while after the
// container's end, and otherwise until such connections have piled up.
func (c *Controller) cutIfStuck(ctx context.Context, gate *net.TCPConn, cut func()) {
	const interval = 2 * time.Second
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.ctx.Done():
			time.AfterFunc(gateapi.DrainTimeout, cut)
			return
		case <-time.After(interval):
			if len(c.relayed) > gateapi.MaxConnections && linux.HasHungUp(gate) {
				time.AfterFunc(interval, cut)
			}
		}
	}
}

func (c *Controller) warn(err error) {
	c.warnings.Do(func() { logrus.Errorf("the gate of %s: %v", c.container.ID, err) })
}

func refuseForbidden(_, address string, _ syscall.RawConn) error {
	if peer, err := netip.ParseAddrPort(address); err != nil || policy.IsForbidden(peer.Addr()) {
		return fmt.Errorf("no rule can allow %s", address)
	}
	return nil
}
