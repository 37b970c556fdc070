package policy

import (
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// NetworkMode says what a container may connect to. It never stops replies to inbound traffic.
type NetworkMode string

// The network modes.
const (
	// NetworkAllowlist is the container's own loopback, and the destinations that the profile allows.
	NetworkAllowlist NetworkMode = "allowlist"
	// NetworkLocalhostOnly is the container's own loopback.
	NetworkLocalhostOnly NetworkMode = "localhost_only"
	// NetworkBlocked is nothing.
	NetworkBlocked NetworkMode = "blocked"
)

// MaxDestinations bounds each list of destinations, since an allowlist is copied into the kernel for each container.
const MaxDestinations = 256

// Network is a profile's rule for egress. All but the mode counts only with an allowlist.
type Network struct {
	Mode  NetworkMode   `json:"mode"`
	Allow []Destination `json:"allow,omitempty"`
	// MayRequest bounds what one container adds to Allow by annotation.
	MayRequest []Destination `json:"may_request,omitempty"`
	// Private are the names that may resolve to private addresses, as local names may.
	Private []Pattern `json:"private,omitempty"`
	// Unchecked are the names whose connections pass as they are, whatever host they name.
	Unchecked []Pattern `json:"unchecked,omitempty"`
	// Resolvers, if there are any, replace the resolver and the hosts file that the engine gave the container.
	Resolvers []netip.AddrPort `json:"resolvers,omitempty"`
	Mocks     []Mock           `json:"mocks,omitempty"`
	Rules     []RequestRule    `json:"rules,omitempty"`
	// Roots are files of certificates by which servers are verified, besides the node's own.
	Roots []string `json:"roots,omitempty"`
	Proxy Proxy    `json:"proxy,omitzero"`
	Judge Judge    `json:"judge,omitzero"`
}

// Mock allows a name, and leads it to a server of the operator's in place of the real one.
type Mock struct {
	Host Destination `json:"host"`
	// Address is a host and a port, as the node sees them.
	Address string `json:"address"`
}

// Proxy is the HTTP proxy through which names that are not private are reached.
type Proxy struct {
	// Address is a host and a port, as the node sees them.
	Address string `json:"address,omitempty"`
	// LoginFile holds "user:password".
	LoginFile string `json:"login_file,omitempty"`
}

// Judge is the model that is asked whether a request fits a rule's purpose.
type Judge struct {
	// URL is the base of an OpenAI-compatible API, and Address its host and port.
	URL     string        `json:"url,omitempty"`
	Address string        `json:"address,omitempty"`
	Model   string        `json:"model,omitempty"`
	KeyFile string        `json:"key_file,omitempty"`
	Timeout time.Duration `json:"timeout_ns,omitempty"`
	// PlainJSON has the endpoint hold the answer to a JSON object. Without it, only the prompt asks for one.
	PlainJSON bool `json:"plain_json,omitempty"`
}

// ConnectionHint says which line would permit TCP or UDP to a peer, or why none can.
func (p *Profile) ConnectionHint(peer netip.AddrPort) string {
	switch address := peer.Addr(); {
	case address == dockerResolver && p.Network.Mode == NetworkAllowlist:
		return neverPermitted + ": Docker's resolver forwards any name"
	case address != dockerResolver && IsForbidden(address):
		return neverPermitted + ": it is a cloud metadata address"
	default:
		return p.allowHint(Destination{Addresses: netip.PrefixFrom(address, address.BitLen()), Port: peer.Port()}.String())
	}
}

// NameHint says which line would permit TCP to a host. The port is zero if it is not known.
func (p *Profile) NameHint(host Host, port uint16) string {
	if port == 0 {
		return p.allowHint(string(host))
	}
	return p.allowHint(named(host, port).String())
}

func (p *Profile) allowHint(entry string) string {
	if p.Network.Mode != NetworkAllowlist {
		return fmt.Sprintf("network.mode is %q under [profiles.%s]; only %q has exceptions", p.Network.Mode, p.Name, NetworkAllowlist)
	}
	have := shortForms(p.Network.Allow)
	if slices.ContainsFunc(p.Tools, func(t Tool) bool { return t.Allow != nil }) && slices.Contains(have, entry) {
		return fmt.Sprintf("the profile allows it, but it was revoked, or allow lacks it in one of [profiles.%s.tools]", p.Name)
	}
	if slices.Contains(have, entry) {
		return "the profile allows it, but it was revoked for this container"
	}
	return p.listHint("network", "allow", have, entry)
}

// PrivateHint says which line would let a host resolve to a private address.
func (p *Profile) PrivateHint(host Host) string {
	return p.patternHint("private", p.Network.Private, host)
}

// UncheckedHint says which line would let a connection to a host carry anything.
func (p *Profile) UncheckedHint(host Host) string {
	return p.patternHint("unchecked", p.Network.Unchecked, host)
}

func (p *Profile) patternHint(key string, patterns []Pattern, host Host) string {
	var have []string
	for _, pattern := range patterns {
		have = append(have, string(pattern))
	}
	return p.listHint("network", key, have, string(host))
}
