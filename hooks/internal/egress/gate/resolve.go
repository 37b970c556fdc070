package gate

import (
	"context"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/policy"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/miekg/dns"
)

const (
	// An engine says ten minutes, but gives a stopped container's address to the next.
	peerCaching    = 250 * time.Millisecond
	longestCaching = 5 * time.Second
	maxAddresses   = 16

	// longestDelay is how long a name may wait its turn. It is less than a client waits for an answer.
	longestDelay  = 3 * time.Second
	lookupTimeout = 15 * time.Second
	// familyTimeout is how long the second family is waited for, once the first has addresses.
	familyTimeout = time.Second
)

// resolverTimeouts are for each round. The first makes up for a lost packet, and the last waits as glibc does.
var resolverTimeouts = []time.Duration{2 * time.Second, 5 * time.Second}

var (
	errNoAddress    = errors.New("the name has no address")
	errTooManyNames = errors.New("too many names are being looked up")
)

// addressesOf returns the addresses that a host may lead to, on a port unless that is zero. The gate dials no others.
func (g *gate) addressesOf(ctx context.Context, host policy.Host, port uint16) ([]netip.Addr, error) {
	found, err := g.resolve(ctx, host)
	if err != nil {
		g.noteLookup(host, false)
		return nil, err
	}
	usable := slices.DeleteFunc(slices.Clone(found.addresses), func(address netip.Addr) bool {
		_, ok := g.checkAddress(host, found.as, netip.AddrPortFrom(address, port))
		return !ok
	})
	if len(usable) > 0 {
		return usable, nil
	}
	cause, _ := g.checkAddress(host, found.as, netip.AddrPortFrom(found.addresses[0], port))
	g.record(cause, host, port, found.addresses[0].String())
	return nil, errDenied
}

// checkAddress decides on an address that a host has resolved to under one of its forms.
func (g *gate) checkAddress(host, as policy.Host, server netip.AddrPort) (_ gateapi.Cause, ok bool) {
	egress, address := g.egress.Load(), server.Addr()
	peer, isListed := policy.DestinationOf(server), egress.AllowsHost(host, server.Port())
	if server.Port() == 0 {
		peer, isListed = peer.OnAnyPort(), egress.Resolves(host)
	}
	// For a lasting sandbox the monitor checks again, and cannot know which form was found.
	mayLead := egress.MayLeadTo(host, address, g.node) || g.route == nil && egress.MayLeadTo(as, address, g.node)
	switch {
	case policy.IsForbidden(address):
		return gateapi.ForbiddenAddress, false
	case g.isAllDenied(peer), server.Port() != 0 && egress.Denies(peer):
		return gateapi.DeniedAddress, false
	case egress.Denies(policy.Destination{Name: policy.Pattern(as), Port: server.Port()}):
		return gateapi.NotAllowed, false
	case isListed && mayLead:
		return 0, true
	case g.isOpenUnlisted(address):
		g.notePassage(gateapi.Passage{Host: host, IsFound: true, NeedsPrivate: !mayLead})
		return 0, true
	case isListed:
		return gateapi.PrivateAddress, false
	}
	return gateapi.NotAllowed, false
}

func (g *gate) isAllDenied(d policy.Destination) bool {
	return slices.ContainsFunc(g.egress.Load().Deny, func(denied policy.Destination) bool { return denied.Covers(d) })
}

func onAnyPort(host policy.Host) policy.Destination {
	return policy.Destination{Name: policy.Pattern(host)}.OnAnyPort()
}

// attempts lists the full names to ask the resolver for. A search domain must not make a denied one.
func (g *gate) attempts(host policy.Host) []policy.Host {
	isDenied := func(name policy.Host) bool { return g.isAllDenied(onAnyPort(name)) }
	return slices.DeleteFunc(g.names.Attempts(host), isDenied)
}

// isOpenUnlisted asks the monitor, since the node's addresses change.
func (g *gate) isOpenUnlisted(address netip.Addr) bool {
	if g.egress.Load().ForUnlisted() != policy.Record {
		return false
	}
	answer, _ := g.monitor.Ask(gateapi.Question{IsOpenUnlisted: address})
	return answer.Is
}

func (g *gate) resolve(ctx context.Context, host policy.Host) (resolution, error) {
	if addresses := g.names.Hosts[host]; len(addresses) > 0 {
		return resolution{as: host, addresses: addresses}, nil
	}
	if known := g.cache.get(host); known.isFresh() || known.isUsable() && g.lookupRate.Tokens() < 1 {
		return known, nil
	}
	shared := g.lookups.DoChan(string(host), func() (any, error) {
		// A look-up that hangs, as one for a stopped peer may, must not hold up those that come after the peer's start.
		defer time.AfterFunc(peerCaching, func() { g.lookups.Forget(string(host)) }).Stop()
		return g.search(host)
	})
	select {
	case result := <-shared:
		return result.Val.(resolution), result.Err
	case <-ctx.Done():
		return resolution{}, ctx.Err()
	}
}

// search waits its turn, and then asks the resolver for each form of a name.
func (g *gate) search(host policy.Host) (resolution, error) {
	if err := g.awaitTurn(); err != nil {
		return resolution{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	failure := errNoAddress
	for _, name := range g.attempts(host) {
		found, err := g.lookUp(ctx, name)
		if len(found.addresses) > 0 {
			g.cache.put(host, found)
			return found, nil
		}
		if err != nil {
			failure = err
		}
	}
	g.cache.forget(host)
	return resolution{}, failure
}

func (g *gate) awaitTurn() error {
	turn, cancel := context.WithTimeout(context.Background(), longestDelay)
	defer cancel()
	if g.lookupRate.Wait(turn) != nil {
		g.overLimit("%d new names a second", namesPerSecond)
		return errTooManyNames
	}
	return nil
}

// family is the resolver's answer for IPv4 or for IPv6.
type family struct {
	addresses []netip.Addr
	life      time.Duration
	err       error
}

// lookUp asks for both families at once, and puts IPv4 first.
func (g *gate) lookUp(ctx context.Context, name policy.Host) (resolution, error) {
	families := make(chan family, 2)
	for _, kind := range []uint16{dns.TypeA, dns.TypeAAAA} {
		go func() { families <- newFamily(g.query(ctx, name, kind)) }()
	}
	first := <-families
	second := family{life: longestCaching}
	var enough <-chan time.Time
	if len(first.addresses) > 0 {
		enough = time.After(familyTimeout)
	}
	// The connection that follows a query should not have to ask again.
	shortest := time.Second
	select {
	case second = <-families:
	case <-enough:
		shortest = longestCaching // since it is slow to ask
	}
	addresses := slices.Concat(first.addresses, second.addresses)
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	life := max(min(first.life, second.life), shortest)
	if shortest < longestCaching && (name.IsLocal() || slices.ContainsFunc(addresses, netip.Addr.IsPrivate)) {
		life = peerCaching
	}
	return resolution{as: name, addresses: addresses, until: time.Now().Add(life)}, errors.Join(first.err, second.err)
}

func newFamily(records []dns.RR, err error) family {
	f := family{life: longestCaching, err: err}
	for _, record := range records {
		if address := addressIn(record); address.IsValid() && len(f.addresses) < maxAddresses {
			f.addresses = append(f.addresses, address)
		}
		f.life = min(f.life, time.Duration(record.Header().Ttl)*time.Second)
	}
	return f
}

func addressIn(record dns.RR) (address netip.Addr) {
	switch record := record.(type) {
	case *dns.A:
		address, _ = netip.AddrFromSlice(record.A)
	case *dns.AAAA:
		address, _ = netip.AddrFromSlice(record.AAAA)
	}
	return address.Unmap()
}

func (g *gate) query(ctx context.Context, name policy.Host, kind uint16) (_ []dns.RR, err error) {
	if _, isValid := dns.IsDomainName(string(name)); !isValid { // a search domain has made it too long
		return nil, nil
	}
	for _, timeout := range resolverTimeouts {
		var reply *dns.Msg
		reply, err = g.askResolvers(ctx, new(dns.Msg).SetQuestion(string(name)+".", kind), timeout)
		if err == nil {
			return reply.Answer, nil
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	return nil, err
}

func (g *gate) askResolvers(ctx context.Context, query *dns.Msg, timeout time.Duration) (*dns.Msg, error) {
	err := errors.New("there is no resolver")
	for _, server := range g.names.Servers {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		var reply *dns.Msg
		for _, network := range []string{"udp", "tcp"} {
			if g.route != nil {
				reply, err = g.forward(query, server, network, timeout)
			} else {
				client := dns.Client{Net: network, Timeout: timeout, UDPSize: dns.DefaultMsgSize}
				reply, _, err = client.ExchangeContext(ctx, query, server.String())
			}
			if reply == nil || !reply.Truncated {
				break
			}
		}
		switch {
		case err != nil:
		case reply.Rcode == dns.RcodeSuccess || reply.Rcode == dns.RcodeNameError:
			return reply, nil
		default:
			err = fmt.Errorf("the resolver answered %s", dns.RcodeToString[reply.Rcode])
		}
	}
	return nil, err
}
