package gate

import (
	"context"
	"hardened/policy"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// relayedTypes are the records that the resolver is asked for, and that are passed on as they are.
var relayedTypes = []uint16{dns.TypeSRV, dns.TypeTXT, dns.TypeMX}

var serviceProtocols = []string{"_tcp", "_udp", "_tls", "_sctp"}

// splitService parts the name in a question into the labels of a service, if it has any, and the host that it is about.
// So _mongodb._tcp.HOST is no other name to allow than HOST.
func splitService(question dns.Question) (service, host string) {
	labels := strings.SplitN(strings.ToLower(question.Name), ".", 3)
	if question.Qtype != dns.TypeSRV || len(labels) < 3 || !strings.HasPrefix(labels[0], "_") ||
		!slices.Contains(serviceProtocols, labels[1]) {
		return "", question.Name
	}
	return labels[0] + "." + labels[1] + ".", labels[2]
}

// relay answers a question of one of the relayedTypes about a host that passes.
func (g *gate) relay(question dns.Question, host policy.Host) (_ []dns.RR, code int) {
	service, _ := splitService(question)
	if g.awaitTurn() != nil {
		return nil, dns.RcodeRefused
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	// With no such record the answer is empty, since "no such name" would be taken to hold for its address too.
	code = dns.RcodeSuccess
	for _, name := range g.attempts(host) {
		records, err := g.recordsOf(ctx, policy.Host(service)+name, question)
		if len(records) > 0 {
			g.noteLookup(host, true)
			return records, dns.RcodeSuccess
		}
		if err != nil {
			code = dns.RcodeServerFailure
		}
	}
	g.noteLookup(host, false)
	return nil, code
}

// recordsOf asks the resolver about a name, and returns the records that answer a question.
func (g *gate) recordsOf(ctx context.Context, name policy.Host, question dns.Question) ([]dns.RR, error) {
	records, err := g.query(ctx, name, question.Qtype)
	records = slices.DeleteFunc(records, func(r dns.RR) bool { return r.Header().Rrtype != question.Qtype })
	for _, record := range records {
		record.Header().Name = question.Name // it may have come by an alias, or a search domain
	}
	return records, err
}

// isRoutine reports whether clients ask a question unbidden, and do as well with an empty answer.
// With no HTTPS record they try neither QUIC nor a hidden server name, and apt asks for a service before each host.
func isRoutine(question dns.Question) bool {
	service, _ := splitService(question)
	return question.Qtype == dns.TypeHTTPS || question.Qtype == dns.TypeSVCB ||
		service == "_http._tcp." || service == "_https._tcp."
}
