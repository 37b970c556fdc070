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
	"os"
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
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		if err != nil {
			continue
		}
		g.wasUsed.Store(true)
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
		reply := g.replyWithin(dns.MaxMsgSize, query[:size])
		if _, err := conn.Write(reply); err != nil || reply == nil {
			return
		}
	}
}

// reply is for a query that came as a datagram.
func (g *gate) reply(message []byte) []byte { return g.replyWithin(dns.MinMsgSize, message) }

// replyWithin returns nil for what is no query. Nothing of a query goes upstream but a name that passes.
func (g *gate) replyWithin(size int, message []byte) []byte {
	var query, reply dns.Msg
	if query.Unpack(message) != nil || query.Response {
		return nil
	}
	reply.SetReply(&query)
	reply.RecursionAvailable = true
	if query.Opcode != dns.OpcodeQuery || len(query.Question) != 1 || query.Question[0].Qclass != dns.ClassINET {
		reply.Rcode = dns.RcodeNotImplemented
	} else {
		reply.Answer, reply.Rcode = g.answer(query.Question[0])
	}
	if extension := query.IsEdns0(); extension != nil {
		size = max(size, int(extension.UDPSize()))
	}
	reply.Truncate(size)
	reply.Compress = true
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
	_, subject := splitService(question)
	sent, err := policy.ParseHost(subject)
	switch {
	case err != nil:
		return nil, dns.RcodeNameError
	case strings.HasSuffix(string(sent), ".arpa"):
		return g.answerReverse(question, sent)
	case g.isPeer(sent):
		return g.answerForPeer(question, sent)
	}
	host, isAllowed := g.meant(sent)
	if !isAllowed {
		host = g.names.Canonical(sent)
	}
	action := egress.DecideLookup(host)
	isAddress := question.Qtype == dns.TypeA || question.Qtype == dns.TypeAAAA
	isByNode := egress.IsMocked(host) || egress.IsProxied(host)
	switch {
	case !isAllowed && host != sent && slices.ContainsFunc(g.names.Attempts(host), egress.Resolves):
		return nil, dns.RcodeNameError // a search list makes many forms of a name on its way to the one that is allowed
	case !isAllowed && (action == policy.Deny || action == policy.Allow):
		g.recordDenied(host)
		return nil, dns.RcodeNameError
	case g.isAllDenied(onAnyPort(sent)):
		g.recordDenied(sent)
		return nil, dns.RcodeNameError
	case isRoutine(question):
		return nil, dns.RcodeSuccess
	case isAddress && action == policy.Ask && g.awaitTurn() != nil:
		return nil, dns.RcodeRefused
	case isAddress && (isByNode || action == policy.Ask): // the name goes upstream only once it is allowed
		return g.answerSynthetic(question, host, nil)
	case isAddress:
		return g.answerAddress(question, host)
	case action == policy.Ask:
		g.recordDenied(host)
		return nil, dns.RcodeNameError
	case slices.Contains(relayedTypes, question.Qtype) && !isByNode:
		return g.relay(question, host)
	case g.denialRate.Allow():
		g.record(gateapi.UnservedType, host, 0, cmp.Or(dns.TypeToString[question.Qtype], "unknown"))
	}
	return nil, dns.RcodeSuccess
}

func (g *gate) answerAddress(question dns.Question, host policy.Host) (_ []dns.RR, code int) {
	addresses, err := g.addressesOf(context.Background(), host, 0)
	switch {
	case errors.Is(err, errNoAddress), errors.Is(err, errDenied):
		return nil, dns.RcodeNameError
	case errors.Is(err, errTooManyNames):
		return nil, dns.RcodeRefused
	case err != nil:
		return nil, dns.RcodeServerFailure
	case g.route != nil: // the sandbox has only IPv4, and the gate connects by either
		addresses = nil
	}
	return g.answerSynthetic(question, host, addresses)
}

// answerSynthetic gives an address in each family that the host has, or in IPv4 if it has not been looked up.
func (g *gate) answerSynthetic(question dns.Question, host policy.Host, resolved []netip.Addr) (_ []dns.RR, code int) {
	asked := gateapi.Question{AddressesFor: host, Resolved: resolved}
	if as := g.cache.get(host).as; as != host && g.egress.Load().Denies(onAnyPort(as)) {
		asked.Resolved = nil // so UDP gets no route: the monitor does not know which form was found
	}
	synthetic, err := g.monitor.Ask(asked)
	header := dns.RR_Header{Name: question.Name, Rrtype: question.Qtype, Class: dns.ClassINET, Ttl: syntheticTTL}
	switch {
	case err != nil:
		return nil, dns.RcodeServerFailure
	case question.Qtype == dns.TypeA && (resolved == nil || slices.ContainsFunc(resolved, netip.Addr.Is4)):
		return []dns.RR{&dns.A{Hdr: header, A: synthetic.IPv4.AsSlice()}}, dns.RcodeSuccess
	case question.Qtype == dns.TypeAAAA && slices.ContainsFunc(resolved, netip.Addr.Is6):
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
