package policy

import (
	"net/netip"
	"slices"
)

// Egress is what one container may connect to. The zero value allows nothing.
type Egress struct {
	// Network is empty unless the mode is an allowlist. Its Allow includes the mocks, and what the container asked for.
	Network
	// Loopback allows the addresses of the container's own network namespace.
	Loopback bool `json:"loopback"`
	// Credentials each have this container's placeholder.
	Credentials []Credential `json:"credentials,omitempty"`
	// Trust is how the container comes to trust the gate, if that ends TLS for any host.
	Trust *Trust `json:"trust,omitempty"`
	// Route is nil unless the gate is the container's only way out.
	Route *Route `json:"route,omitempty"`
}

// HasGate reports whether the container's DNS, and its connections by name, go to a gate.
func (e Egress) HasGate() bool { return e.Mode == NetworkAllowlist }

// Allows reports whether all of a destination is allowed.
func (e Egress) Allows(d Destination) bool { return anyCovers(e.Allow, d) && !e.Denies(d) }

// Denies reports whether any of a destination is in [Network.Deny].
func (e Egress) Denies(d Destination) bool {
	plain := d
	if d.Addresses.IsSingleIP() {
		plain = DestinationOf(netip.AddrPortFrom(undisguised(d.Addresses.Addr()), 0)).OnPorts(d.Ports())
	}
	return slices.ContainsFunc(e.Deny, d.Overlaps) || slices.ContainsFunc(e.Deny, plain.Overlaps)
}

// Action is what becomes of a connection or a look-up. The zero value denies it.
type Action int

// The actions. The last two are for what no rule lists.
const (
	Deny Action = iota
	Allow
	Record
	Ask
)

// Passes reports whether the action lets it through now.
func (a Action) Passes() bool { return a == Allow || a == Record }

// Decide says what becomes of a connection to one port of one host or address. It does not know the node's addresses.
func (e Egress) Decide(d Destination) Action {
	switch {
	case e.Denies(d), d.Name == "" && IsForbidden(d.Addresses.Addr()):
		return Deny
	case anyCovers(e.Allow, d):
		return Allow
	case e.IsMocked(Host(d.Name)): // the real host must not be reached on another port
		return Deny
	}
	return e.ForUnlisted()
}

// DecideLookup says what becomes of a DNS query for a host.
func (e Egress) DecideLookup(host Host) Action {
	switch {
	case e.Resolves(host):
		return Allow
	case anyCovers(e.Deny, named(host, 0).OnAnyPort()):
		return Deny
	}
	return e.ForUnlisted()
}

// ForUnlisted returns the action for what no rule lists.
func (e Egress) ForUnlisted() Action {
	switch {
	case e.HasGate() && e.Unlisted == UnlistedRecord:
		return Record
	case e.HasGate() && e.Unlisted == UnlistedAsk:
		return Ask
	}
	return Deny
}

// AllowsHost reports whether a host is allowed on a port.
func (e Egress) AllowsHost(host Host, port uint16) bool { return e.Allows(named(host, port)) }

// Resolves reports whether a host is allowed on any port, and so may be looked up.
func (e Egress) Resolves(host Host) bool {
	return slices.ContainsFunc(e.Allow, func(d Destination) bool {
		return d.Name.Matches(host) && !anyCovers(e.Deny, named(host, 0).OnPorts(d.Ports()))
	})
}

// IsPrivate reports whether a host may resolve to a private address.
func (e Egress) IsPrivate(host Host) bool {
	return host.IsLocal() || slices.ContainsFunc(e.Private, func(p Pattern) bool { return p.Matches(host) })
}

// IsUnchecked reports whether connections to a host may name another. It does not hold for a host that is inspected.
func (e Egress) IsUnchecked(host Host) bool {
	return slices.ContainsFunc(e.Unchecked, func(p Pattern) bool { return p.Matches(host) })
}

// MayLeadTo decides on an address that an allowed host resolved to. The node's own addresses count as private.
func (e Egress) MayLeadTo(host Host, address netip.Addr, node []netip.Addr) bool {
	return !IsForbidden(address) && (e.IsPrivate(host) || !isPrivate(address, node))
}

// IsMocked reports whether a host has a mock on any port. The real one is then never looked up for an answer.
func (e Egress) IsMocked(host Host) bool {
	return slices.ContainsFunc(e.Mocks, func(m Mock) bool { return m.Host.Name.Matches(host) })
}

// MockFor returns the address of the narrowest mock that covers a host and port.
func (e Egress) MockFor(host Host, port uint16) (address string, ok bool) {
	var best *Mock
	for i, mock := range e.Mocks {
		if mock.Host.Covers(named(host, port)) && (best == nil || best.Host.Covers(mock.Host)) {
			best = &e.Mocks[i]
		}
	}
	if best == nil {
		return "", false
	}
	return best.Address, true
}

// IsProxied reports whether a host is reached through the proxy.
func (e Egress) IsProxied(host Host) bool { return e.Proxy.Address != "" && !e.IsPrivate(host) }

// Inspected lists the destinations whose requests the gate must read, and so whose TLS it ends.
func (e Egress) Inspected() []Destination {
	var hosts []Destination
	for _, credential := range e.Credentials {
		hosts = append(hosts, credential.Hosts...)
	}
	for _, rule := range e.Rules {
		hosts = append(hosts, rule.Hosts...)
	}
	return hosts
}

// Inspects reports whether a host and port are among [Egress.Inspected].
func (e Egress) Inspects(host Host, port uint16) bool {
	return anyCovers(e.Inspected(), named(host, port))
}

// SecretFiles lists the files whose content this container's gate may be told.
func (e Egress) SecretFiles() []string { return secretFiles(e.Network, e.Credentials) }

func secretFiles(network Network, credentials []Credential) []string {
	files := []string{network.Proxy.LoginFile, network.Judge.KeyFile}
	for _, credential := range credentials {
		files = append(files, credential.File)
	}
	return slices.DeleteFunc(files, func(file string) bool { return file == "" })
}

// NodeServers lists the addresses that the gate may reach from the node's own network namespace.
func (e Egress) NodeServers() []string {
	servers := []string{e.Proxy.Address, e.Judge.Address}
	for _, mock := range e.Mocks {
		servers = append(servers, mock.Address)
	}
	return slices.DeleteFunc(servers, func(address string) bool { return address == "" })
}
