package gate

import (
	"context"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/policy"
	"net/netip"
	"slices"

	"github.com/miekg/dns"
)

// isPeer reports whether a name is to have its real addresses, as that of a container on the same Docker network.
// Docker's resolver would forward any other name, so the monitor is asked first.
func (g *gate) isPeer(host policy.Host) bool {
	egress := g.egress.Load()
	matches := func(d policy.Destination) bool { return d.Name.Matches(host) }
	isDenied := g.isAllDenied(onAnyPort(host))
	if !egress.Peers || isDenied || egress.IsMocked(host) || slices.ContainsFunc(egress.Inspected(), matches) {
		return false
	}
	answer, _ := g.monitor.Ask(gateapi.Question{IsPeer: host})
	return answer.Is
}

// answerForPeer passes on what Docker says, with every address of a service that has several.
func (g *gate) answerForPeer(question dns.Question, host policy.Host) (records []dns.RR, code int) {
	if question.Qtype != dns.TypeA && question.Qtype != dns.TypeAAAA {
		return nil, dns.RcodeSuccess
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	reply, err := g.askResolvers(ctx, new(dns.Msg).SetQuestion(string(host)+".", question.Qtype), resolverTimeouts[1])
	if err != nil {
		return nil, dns.RcodeServerFailure
	}
	var addresses []netip.Addr
	for _, record := range reply.Answer {
		if address := addressIn(record); address.IsValid() {
			record.Header().Name = question.Name
			records, addresses = append(records, record), append(addresses, address)
		}
	}
	if _, err := g.monitor.Ask(gateapi.Question{Peer: host, Resolved: addresses}); err != nil {
		return nil, dns.RcodeServerFailure
	}
	return records, reply.Rcode
}
