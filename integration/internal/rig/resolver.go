package rig

import (
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

// zone is the outside's resolver. A name that has not been set is at Server4, unless it is local or ends in .invalid.
type zone struct {
	mu      sync.Mutex
	records map[string][]string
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

func (z *zone) resolve(query []byte) []byte {
	var message dnsmessage.Message
	if message.Unpack(query) != nil || len(message.Questions) != 1 {
		return nil
	}
	message.Response, message.RecursionAvailable, message.Additionals = true, true, nil
	question := message.Questions[0]
	addresses, exists := z.lookUp(strings.TrimSuffix(question.Name.String(), "."))
	if !exists {
		message.RCode = dnsmessage.RCodeNameError
	}
	for _, text := range addresses {
		record := dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET}}
		switch address := netip.MustParseAddr(text); {
		case address.Is4() && question.Type == dnsmessage.TypeA:
			record.Body = &dnsmessage.AResource{A: address.As4()}
		case address.Is6() && question.Type == dnsmessage.TypeAAAA:
			record.Body = &dnsmessage.AAAAResource{AAAA: address.As16()}
		default:
			continue
		}
		message.Answers = append(message.Answers, record)
	}
	answer, _ := message.Pack()
	return answer
}
