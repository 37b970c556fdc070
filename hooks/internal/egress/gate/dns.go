package gate

import (
	"cmp"
	"context"
	"errors"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/egress/tcprelay"
	"hardened/policy"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
)

const (
	dnsPort      = 53
	maxQuerySize = 1232
	syntheticTTL = 30
)

func (g *gate) answerDatagrams(socket net.PacketConn) {
	for {
		query := make([]byte, maxQuerySize)
		size, client, err := socket.ReadFrom(query)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			continue
		}
		// A query that must wait for a slot waits in the socket's own bounded queue.
		g.queries <- struct{}{}
		go func() {
			defer g.queries.release()
			if reply := g.reply(query[:size]); reply != nil {
				_, _ = socket.WriteTo(reply, client)
			}
		}()
	}
}

func (g *gate) answerStream(client *net.TCPConn) {
	defer tcprelay.Close(client)
	conn := &dns.Conn{Conn: client}
	query := make([]byte, maxQuerySize)
	for client.SetDeadline(time.Now().Add(greetingTimeout)) == nil {
		size, err := conn.Read(query)
		if err != nil {
			return
		}
		reply := g.reply(query[:size])
		if _, err := conn.Write(reply); err != nil || reply == nil {
			return
		}
	}
}

// reply returns nil for what is no query. Nothing of a query goes upstream but an allowed name.
func (g *gate) reply(message []byte) []byte {
	var query, reply dns.Msg
	if query.Unpack(message) != nil || query.Response {
		return nil
	}
	reply.SetReply(&query)
	reply.RecursionAvailable = true
	reply.Compress = true
	if query.Opcode != dns.OpcodeQuery || len(query.Question) != 1 || query.Question[0].Qclass != dns.ClassINET {
		reply.Rcode = dns.RcodeNotImplemented
	} else {
		reply.Answer, reply.Rcode = g.answer(query.Question[0])
	}
	packed, _ := reply.Pack()
	return packed
}

func (g *gate) answer(question dns.Question) (_ []dns.RR, code int) {
	egress := g.egress.Load()
	for _, credential := range egress.Credentials {
		if strings.Contains(strings.ToLower(question.Name), credential.StandIn) {
			g.record(gateapi.StrayPlaceholder, "", 0, credential.Env)
		}
	}
	sent, err := policy.ParseHost(subject(question))
	// No rule could allow a reverse look-up, and servers make one for each client unasked.
	if err != nil || strings.HasSuffix(string(sent), ".arpa") {
		return nil, dns.RcodeNameError
	}
	host, isAllowed := g.meant(sent)
	if !isAllowed {
		// A search list makes many forms of a name on its way to the one that is allowed.
		plain := g.names.Canonical(sent)
		if plain == sent || !slices.ContainsFunc(g.names.Attempts(plain), egress.Resolves) {
			g.recordDenied(plain)
		}
		return nil, dns.RcodeNameError
	}
	if question.Qtype != dns.TypeA && question.Qtype != dns.TypeAAAA {
		if !isRoutine(question) && g.denialRate.Allow() {
			g.record(gateapi.UnservedType, host, 0, cmp.Or(dns.TypeToString[question.Qtype], "unknown"))
		}
		return nil, dns.RcodeSuccess // with no HTTPS record, clients try neither QUIC nor a hidden server name
	}

	hasIPv6 := false
	if !egress.IsMocked(host) && !egress.IsProxied(host) {
		addresses, err := g.addressesOf(context.Background(), host, 0)
		switch {
		case errors.Is(err, errNoAddress):
			return nil, dns.RcodeNameError
		case errors.Is(err, errTooManyNames):
			return nil, dns.RcodeRefused
		case err != nil:
			return nil, dns.RcodeServerFailure
		}
		hasIPv6 = slices.ContainsFunc(addresses, netip.Addr.Is6)
	}
	synthetic, err := g.monitor.Ask(gateapi.Question{AddressesFor: host})
	header := dns.RR_Header{Name: question.Name, Rrtype: question.Qtype, Class: dns.ClassINET, Ttl: syntheticTTL}
	switch {
	case err != nil:
		return nil, dns.RcodeServerFailure
	case question.Qtype == dns.TypeA:
		return []dns.RR{&dns.A{Hdr: header, A: synthetic.IPv4.AsSlice()}}, dns.RcodeSuccess
	case hasIPv6:
		return []dns.RR{&dns.AAAA{Hdr: header, AAAA: synthetic.IPv6.AsSlice()}}, dns.RcodeSuccess
	}
	return nil, dns.RcodeSuccess
}

// recordDenied keeps a flood of denied names from the monitor. They are answered all the same.
func (g *gate) recordDenied(host policy.Host) {
	if g.denialRate.Allow() {
		g.record(gateapi.NotAllowed, host, 0, "")
		return
	}
	g.unlistedDenials.Do(func() {
		g.overLimit("%d denied DNS queries a second, so some are not listed", namesPerSecond)
	})
}

// meant returns the allowed name that a query is for. A wildcard that covers
// a search domain matches whatever that is added to, so it counts last.
func (g *gate) meant(sent policy.Host) (policy.Host, bool) {
	egress := g.egress.Load()
	meanings := g.names.Meanings(sent)
	if !slices.ContainsFunc(egress.Allow, func(d policy.Destination) bool { return d.Name == policy.Pattern(sent) }) {
		meanings = append(meanings[1:], sent)
	}
	if i := slices.IndexFunc(meanings, egress.Resolves); i >= 0 {
		return meanings[i], true
	}
	return "", false
}

// isRoutine reports whether clients ask a question unbidden, and do as well with an empty answer.
func isRoutine(question dns.Question) bool {
	name := strings.ToLower(question.Name)
	isApts := strings.HasPrefix(name, "_http._tcp.") || strings.HasPrefix(name, "_https._tcp.")
	return question.Qtype == dns.TypeHTTPS || question.Qtype == dns.TypeSVCB || question.Qtype == dns.TypeSRV && isApts
}

// subject is the host that a question is about.
// apt asks for _https._tcp.HOST before HOST, and that is no other name to allow.
func subject(question dns.Question) string {
	labels := strings.SplitN(question.Name, ".", 3)
	isService := len(labels) == 3 && strings.HasPrefix(labels[0], "_") && strings.HasPrefix(labels[1], "_")
	if question.Qtype == dns.TypeSRV && isService {
		return labels[2]
	}
	return question.Name
}
