package egress

import (
	"hardened/hooks/internal/egress/gateapi"
	"hardened/policy"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

const (
	maxHostsEntries = 1024
	maxNamesAt      = 64
	maxServers      = 3
	maxSearch       = 32
)

// nameService is a container's resolver and hosts file, as the engine wrote them.
type nameService struct {
	gateapi.NameService `json:"Names"`
	HostsAt             map[netip.Addr][]policy.Host `json:"HostsAt"`
	Copies              []*fileCopy                  `json:"Copies"`
}

// readNameService ignores the image's own files, by which it could lead an allowed name anywhere.
func readNameService(root *os.File, pinned []netip.AddrPort) (n nameService) {
	if resolver := copyMounted(root, "/etc/resolv.conf"); resolver != nil {
		n.Copies = append(n.Copies, resolver)
		n.readResolver(resolver.Text)
	} else if len(pinned) == 0 {
		n.readNodeResolver()
	}
	if len(pinned) > 0 {
		n.Servers = pinned
		n.Search = slices.DeleteFunc(n.Search, func(domain policy.Host) bool { return !("x." + domain).IsLocal() })
	} else if hosts := copyMounted(root, "/etc/hosts"); hosts != nil {
		n.Copies = append(n.Copies, hosts)
		n.readHosts(hosts.Text)
	}
	return n
}

// nodeNameService is for a lasting sandbox, whose queries leave from the node. It has no hosts file.
func nodeNameService(pinned []netip.AddrPort) (n nameService) {
	n.Servers = pinned
	if len(pinned) == 0 {
		content, _ := os.ReadFile("/etc/resolv.conf")
		n.readResolver(string(content))
	}
	return n
}

func (n *nameService) release() {
	for _, c := range n.Copies {
		c.release()
	}
}

// readNodeResolver passes over a stub on the node's loopback, which the container's namespace does not have.
func (n *nameService) readNodeResolver() {
	for _, path := range []string{"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"} {
		content, _ := os.ReadFile(path)
		n.readResolver(string(content))
		n.Servers = slices.DeleteFunc(n.Servers, func(s netip.AddrPort) bool { return s.Addr().IsLoopback() })
		if len(n.Servers) > 0 {
			return
		}
	}
}

func (n *nameService) readResolver(text string) {
	config, err := dns.ClientConfigFromReader(strings.NewReader(text))
	if err != nil {
		return
	}
	n.Dots = config.Ndots
	n.Servers, n.Search = nil, nil
	for _, server := range config.Servers {
		if address, err := netip.ParseAddr(server); err == nil && len(n.Servers) < maxServers {
			n.Servers = append(n.Servers, netip.AddrPortFrom(address, dnsPort))
		}
	}
	for _, written := range config.Search {
		if domain, err := policy.ParseHost(written); err == nil && len(n.Search) < maxSearch {
			n.Search = append(n.Search, domain)
		}
	}
}

func (n *nameService) readHosts(text string) {
	n.Hosts = map[policy.Host][]netip.Addr{}
	n.HostsAt = map[netip.Addr][]policy.Host{}
	entries := 0
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		words := append(strings.Fields(line), "")
		address, err := netip.ParseAddr(words[0])
		address = address.Unmap()
		if err != nil || address.Zone() != "" {
			continue
		}
		for _, word := range words[1:] {
			host, err := policy.ParseHost(word)
			if err == nil && entries < maxHostsEntries && len(n.HostsAt[address]) < maxNamesAt {
				n.Hosts[host] = append(n.Hosts[host], address)
				n.HostsAt[address] = append(n.HostsAt[address], host)
				entries++
			}
		}
	}
}
