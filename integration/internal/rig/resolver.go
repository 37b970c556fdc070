package rig

import (
	"net/netip"
	"strings"
	"sync"

	"github.com/miekg/dns"
)

// zone is the outside's resolver. A name that has not been set is at Server4, unless it is local or ends in .invalid.
type zone struct {
	mu      sync.Mutex
	records map[string][]string
	others  []dns.RR
	asked   []string
}

// SetName gives a name its addresses.
func (z *zone) SetName(name string, addresses ...string) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.records == nil {
		z.records = map[string][]string{}
	}
	z.records[name] = addresses
}

// Asked returns the names in the DNS queries that have arrived since it, or Queries, was last called.
func (z *zone) Asked() (names []string) {
	z.mu.Lock()
	defer z.mu.Unlock()
	names, z.asked = z.asked, nil
	return names
}

// Queries returns how many of those there are.
func (z *zone) Queries() int { return len(z.Asked()) }

func (z *zone) lookUp(name string) (addresses []string, exists bool) {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.asked = append(z.asked, name)
	if addresses, exists = z.records[name]; exists {
		return addresses, true
	}
	if !strings.Contains(name, ".") || strings.HasSuffix(name, ".local") || strings.HasSuffix(name, ".invalid") {
		return nil, false
	}
	return []string{Server4}, true
}

// SetRecords adds records of any type, each as a line of a zone file.
func (z *zone) SetRecords(lines ...string) error {
	z.mu.Lock()
	defer z.mu.Unlock()
	for _, line := range lines {
		record, err := dns.NewRR(line)
		if err != nil {
			return err
		}
		z.others = append(z.others, record)
	}
	return nil
}

func (z *zone) recordsFor(question dns.Question) (records []dns.RR) {
	z.mu.Lock()
	defer z.mu.Unlock()
	for _, record := range z.others {
		if header := record.Header(); header.Name == question.Name && header.Rrtype == question.Qtype {
			records = append(records, record)
		}
	}
	return records
}

func (z *zone) resolve(packed []byte) []byte {
	var query, reply dns.Msg
	if query.Unpack(packed) != nil || len(query.Question) != 1 {
		return nil
	}
	question := query.Question[0]
	reply.SetReply(&query)
	reply.RecursionAvailable, reply.Compress = true, true
	reply.Answer = z.recordsFor(question)
	addresses, exists := z.lookUp(strings.TrimSuffix(question.Name, "."))
	if !exists && len(reply.Answer) == 0 {
		reply.Rcode = dns.RcodeNameError
	}
	header := dns.RR_Header{Name: question.Name, Rrtype: question.Qtype, Class: dns.ClassINET}
	for _, text := range addresses {
		switch address := netip.MustParseAddr(text); {
		case address.Is4() && question.Qtype == dns.TypeA:
			reply.Answer = append(reply.Answer, &dns.A{Hdr: header, A: address.AsSlice()})
		case address.Is6() && question.Qtype == dns.TypeAAAA:
			reply.Answer = append(reply.Answer, &dns.AAAA{Hdr: header, AAAA: address.AsSlice()})
		}
	}
	answer, _ := reply.Pack()
	return answer
}
