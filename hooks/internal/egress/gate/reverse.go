package gate

import (
	"context"
	"encoding/hex"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/policy"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// answerReverse names an address that the container may reach. For any other it records no denial, since servers
// look up each client unasked.
func (g *gate) answerReverse(question dns.Question, name policy.Host) (records []dns.RR, code int) {
	address := parseReverse(name)
	if !address.IsValid() || question.Qtype != dns.TypePTR {
		return nil, dns.RcodeNameError
	}
	egress := g.egress.Load()
	known, _ := g.monitor.Ask(gateapi.Question{HostsAt: address})
	hasAddress := func(d policy.Destination) bool { return d.Addresses.Contains(address) }
	switch {
	case len(known.Hosts) > 0:
		header := dns.RR_Header{Name: question.Name, Rrtype: dns.TypePTR, Class: dns.ClassINET, Ttl: syntheticTTL}
		return []dns.RR{&dns.PTR{Hdr: header, Ptr: string(known.Hosts[0]) + "."}}, dns.RcodeSuccess
	case known.IsSynthetic, !slices.ContainsFunc(egress.Allow, hasAddress) && egress.ForUnlisted() != policy.Record:
		return nil, dns.RcodeNameError
	case g.isAllDenied(policy.DestinationOf(netip.AddrPortFrom(address, 0)).OnAnyPort()):
		return nil, dns.RcodeNameError
	case g.awaitTurn() != nil:
		return nil, dns.RcodeRefused
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	records, err := g.recordsOf(ctx, name, question)
	switch {
	case err != nil:
		return nil, dns.RcodeServerFailure
	case len(records) == 0:
		return nil, dns.RcodeNameError
	}
	return records, dns.RcodeSuccess
}

// parseReverse takes only the one spelling of an address, so that the name carries nothing else upstream.
func parseReverse(name policy.Host) (address netip.Addr) {
	labels := strings.Split(string(name), ".")
	labels = labels[:len(labels)-2]
	slices.Reverse(labels)
	address, err := netip.ParseAddr(strings.Join(labels, "."))
	if err != nil {
		bytes, _ := hex.DecodeString(strings.Join(labels, ""))
		address, _ = netip.AddrFromSlice(bytes)
	}
	if spelling, _ := dns.ReverseAddr(address.String()); spelling != string(name)+"." {
		return netip.Addr{}
	}
	return address
}
