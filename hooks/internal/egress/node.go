package egress

import (
	"context"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/egress/tcprelay"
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
	nodeDialPatience = 30 * time.Second
	// maxCarried has room for a connection from each client, and for one from each request and its judge.
	maxCarried = 3 * gateapi.MaxConnections
)

// leadToNode carries a gate's bytes to a server of the operator's. Handing over a socket of the node's would let the gate connect it anywhere.
func (g *Controller) leadToNode(address string) ([]*os.File, error) {
	if !slices.Contains(g.container.Egress.NodeServers(), address) {
		return nil, errors.New("not a server of this profile's")
	}
	if len(g.carried) == cap(g.carried) {
		limit := fmt.Sprintf("%d connections to mocks, the proxy and the judge at once", maxCarried)
		g.container.Refused(gateapi.Refusal{Cause: gateapi.OverLimit, Detail: limit})
		return nil, errors.New("more than " + limit)
	}
	gate, theirs, err := g.pairs.next()
	if err != nil {
		g.complain(err)
		return nil, err
	}
	g.carried <- struct{}{}
	g.running.Go(func() {
		defer func() { <-g.carried }()
		defer tcprelay.Reset(gate)
		g.carry(gate, address)
	})
	return []*os.File{theirs}, nil
}

func (g *Controller) carry(gate *net.TCPConn, address string) {
	ctx, cut := context.WithCancel(context.Background())
	defer cut()
	go g.cutIfStuck(ctx, gate, cut)
	dialer := net.Dialer{Timeout: nodeDialPatience, Control: refuseForbidden}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		g.complain(err)
		return
	}
	server := conn.(*net.TCPConn)
	tcprelay.ResetUnlessClosed(server)
	tcprelay.Run(ctx, gate, server, nil)
}

// cutIfStuck is for a server that does not take the last of what a gate sent. It is given a while after the
// container's end, and otherwise until such connections have piled up.
func (g *Controller) cutIfStuck(ctx context.Context, gate *net.TCPConn, cut func()) {
	const interval = 2 * time.Second
	for {
		select {
		case <-ctx.Done():
			return
		case <-g.ctx.Done():
			time.AfterFunc(gateapi.DrainTimeout, cut)
			return
		case <-time.After(interval):
			if len(g.carried) > gateapi.MaxConnections && tcprelay.HasHungUp(gate) {
				time.AfterFunc(interval, cut)
			}
		}
	}
}

func (g *Controller) complain(err error) {
	g.complaints.Do(func() { logrus.Errorf("the gate of %s: %v", g.container.ID, err) })
}

func refuseForbidden(_, address string, _ syscall.RawConn) error {
	if peer, err := netip.ParseAddrPort(address); err != nil || policy.IsForbidden(peer.Addr()) {
		return fmt.Errorf("no rule can allow %s", address)
	}
	return nil
}
