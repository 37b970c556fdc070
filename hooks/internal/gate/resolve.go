package gate

import (
	"context"
	"errors"
	"fmt"
	"hardened/hooks/internal/gateapi"
	"hardened/policy"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/miekg/dns"
)

const (
	resolverPatience = 2 * time.Second
	// Docker says ten minutes, but gives a stopped container's address to the next.
	longestCaching = 5 * time.Second
	maxCached      = 1024
	maxAddresses   = 16
)

var errNoAddress = errors.New("the name has no address that it may lead to")

// resolution is what a name resolved to, and under which of its forms.
type resolution struct {
	as        policy.Host
	addresses []netip.Addr
	until     time.Time
}

type cache struct {
	mu    sync.Mutex
	known map[policy.Host]resolution
}

func (c *cache) get(host policy.Host) (resolution, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known[host], time.Now().Before(c.known[host].until)
}

func (c *cache) put(host policy.Host, r resolution) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil || len(c.known) >= maxCached {
		c.known = map[policy.Host]resolution{}
	}
	c.known[host] = r
}

// addressesOf returns the addresses of an allowed host that policy lets it lead to. The gate dials no others.
func (g *gate) addressesOf(ctx context.Context, host policy.Host, port uint16) ([]netip.Addr, error) {
	found, err := g.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	egress := g.egress.Load()
	usable := slices.DeleteFunc(slices.Clone(found.addresses), func(address netip.Addr) bool {
		return !egress.MayLeadTo(host, address, g.node) && !egress.MayLeadTo(found.as, address, g.node)
	})
	if len(usable) > 0 {
		return usable, nil
	}
	cause := gateapi.PrivateAddress
	if policy.IsForbidden(found.addresses[0]) {
		cause = gateapi.ForbiddenAddress
	}
	g.record(cause, host, port, found.addresses[0].String())
	return nil, errNoAddress
}

func (g *gate) resolve(ctx context.Context, host policy.Host) (resolution, error) {
	if addresses := g.names.Hosts[host]; len(addresses) > 0 {
		return resolution{as: host, addresses: addresses}, nil
	}
	if found, isFresh := g.cache.get(host); isFresh {
		return found, nil
	}
	failure := errNoAddress
	for _, name := range g.names.Attempts(host) {
		found, err := g.lookUp(ctx, name)
		if len(found.addresses) > 0 {
			g.cache.put(host, found)
			return found, nil
		}
		if err != nil {
			failure = err
		}
	}
	return resolution{}, failure
}

// lookUp asks for both families at once.
func (g *gate) lookUp(ctx context.Context, name policy.Host) (resolution, error) {
	var (
		records [2][]dns.RR
		errs    [2]error
		both    sync.WaitGroup
	)
	for i, kind := range []uint16{dns.TypeA, dns.TypeAAAA} {
		both.Go(func() { records[i], errs[i] = g.query(ctx, name, kind) })
	}
	both.Wait()
	found, life := resolution{as: name}, longestCaching
	for _, family := range records {
		count := 0
		for _, record := range family {
			var address netip.Addr
			switch record := record.(type) {
			case *dns.A:
				address, _ = netip.AddrFromSlice(record.A)
			case *dns.AAAA:
				address, _ = netip.AddrFromSlice(record.AAAA)
			}
			if address.IsValid() && count < maxAddresses {
				found.addresses, count = append(found.addresses, address.Unmap()), count+1
			}
			life = min(life, time.Duration(record.Header().Ttl)*time.Second)
		}
	}
	// The connection that follows a query should not have to ask again.
	found.until = time.Now().Add(max(life, time.Second))
	return found, errors.Join(errs[:]...)
}

func (g *gate) query(ctx context.Context, name policy.Host, kind uint16) ([]dns.RR, error) {
	query := new(dns.Msg).SetQuestion(string(name)+".", kind)
	if _, isValid := dns.IsDomainName(string(name)); !isValid { // a search domain has made it too long
		return nil, nil
	}
	err := errors.New("there is no resolver")
	for _, server := range g.names.Servers {
		var reply *dns.Msg
		for _, network := range []string{"udp", "tcp"} {
			client := dns.Client{Net: network, Timeout: resolverPatience, UDPSize: dns.DefaultMsgSize}
			if reply, _, err = client.ExchangeContext(ctx, query, server.String()); reply == nil || !reply.Truncated {
				break
			}
		}
		switch {
		case err != nil:
		case reply.Rcode == dns.RcodeSuccess || reply.Rcode == dns.RcodeNameError:
			return reply.Answer, nil
		default:
			err = fmt.Errorf("the resolver answered %s", dns.RcodeToString[reply.Rcode])
		}
	}
	return nil, err
}
