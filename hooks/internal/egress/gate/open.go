package gate

import (
	"context"
	"errors"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/egress/tcprelay"
	"hardened/policy"
	"net"
	"net/netip"
	"slices"
	"time"
)

var errDenied = errors.New("denied")

func (g *gate) serve(ctx context.Context, client *net.TCPConn) {
	a := g.arrive(peerOf(client), nil)
	f, err := a.open()
	g.arrivals.end(a)
	if err != nil {
		return
	}
	if f.port == dnsPort {
		g.answerStream(client)
		return
	}
	f.client = client
	defer f.dropEarly()
	ctx, leave, ok := g.admit(ctx, f)
	if !ok {
		f.recordDenied()
		return
	}
	defer leave()
	f.run(ctx)
}

func peerOf(conn *net.TCPConn) netip.AddrPort {
	peer := conn.RemoteAddr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(peer.Addr().Unmap(), peer.Port())
}

// open finds out where a caller is going, decides on that, and connects there.
func (g *gate) open(ctx context.Context, caller netip.AddrPort) (*flow, error) {
	meant, err := g.monitor.Ask(gateapi.Question{Caller: caller})
	if err != nil {
		return nil, errRefused // its SYN went to a gate that has died
	}
	origin := meant.Origin
	f := &flow{gate: g, address: origin.Addr(), port: origin.Port(), hosts: meant.Hosts}
	switch {
	case f.port == dnsPort:
		return f, nil
	case len(f.hosts) == 0 && meant.IsSynthetic:
		g.record(gateapi.UnknownAddress, "", f.port, origin.String())
		return nil, errDenied
	case len(f.hosts) == 0:
		f.hosts = []policy.Host{""}
	}
	if err := f.awaitPermission(); err != nil {
		f.recordDenied()
		return nil, err
	}
	if !f.isProxiedInPlain() { // there only a request tells the proxy where to connect
		f.early, err = f.dial(ctx)
	}
	if errors.Is(err, errDenied) {
		return nil, err
	}
	g.notePassage(gateapi.Passage{Host: f.host(), Origin: origin})
	if err != nil {
		return nil, errRefused
	}
	return f, nil
}

// awaitPermission keeps those of the flow's names that pass. If the operator is to be asked, it waits for the answer.
func (f *flow) awaitPermission() error {
	g := f.gate
	changed := g.nextChange()
	if f.keepPassing() {
		return nil
	}
	i := slices.IndexFunc(f.hosts, func(host policy.Host) bool { return f.decide(host) == policy.Ask })
	switch {
	case i < 0 && g.egress.Load().Denies(f.destination(f.host())):
		return errRefused
	case i < 0:
		return errDenied
	}
	f.hosts = f.hosts[i : i+1]
	if !g.held.take() {
		g.overLimit("%d connections that wait for the operator", maxHeld)
		return errRefused
	}
	defer g.held.release()
	answer, _ := g.monitor.Ask(gateapi.Question{Hold: f.destination(f.host()).String()})
	// If the monitor had the answer already, the gate may be a moment behind.
	const leastWait = 100 * time.Millisecond
	for timeout := time.After(max(answer.HoldFor, leastWait)); f.decide(f.host()) == policy.Ask; {
		select {
		case <-timeout:
			return errRefused
		case <-changed:
			changed = g.nextChange()
		}
	}
	if !f.keepPassing() {
		return errRefused
	}
	return nil
}

// keepPassing changes nothing, and is false, if none of the flow's names passes.
func (f *flow) keepPassing() bool {
	isStopped := func(host policy.Host) bool { return !f.decide(host).Passes() }
	passing := slices.DeleteFunc(slices.Clone(f.hosts), isStopped)
	if len(passing) > 0 {
		f.hosts = passing
	}
	return len(passing) > 0
}

// destination is the flow's under one of its names. The name is empty for a flow by address.
func (f *flow) destination(host policy.Host) policy.Destination {
	return gateapi.Passage{Host: host, Origin: netip.AddrPortFrom(f.address, f.port)}.Destination()
}

func (f *flow) decide(host policy.Host) policy.Action {
	return f.gate.egress.Load().Decide(f.destination(host))
}

func (f *flow) recordDenied() {
	if f.host() == "" {
		f.record(gateapi.NotAllowed, f.address.String())
	} else {
		f.record(gateapi.NotAllowed, "")
	}
}

// admit lets a revoke find a flow, if that still passes. Its context ends if the flow is revoked.
func (g *gate) admit(ctx context.Context, f *flow) (_ context.Context, leave func(), ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !f.passes() {
		return nil, nil, false
	}
	ctx, cancel := context.WithCancel(ctx)
	g.flows[f] = cancel
	return ctx, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.flows, f)
		cancel()
	}, true
}

// passes also holds the address that was dialled against network.deny.
func (f *flow) passes() bool {
	server := f.server.Load()
	return f.decide(f.host()).Passes() && (server == nil || !f.gate.egress.Load().Denies(*server))
}

// reconfigure changes what is allowed, and cuts the connections that no longer are.
func (g *gate) reconfigure(egress policy.Egress) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.egress.Store(&egress)
	close(g.changed)
	g.changed = make(chan struct{})
	for f, cancel := range g.flows {
		if !f.passes() {
			tcprelay.Reset(f.client)
			cancel()
		}
	}
}

// nextChange returns a channel that the next reconfigure closes.
func (g *gate) nextChange() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.changed
}
