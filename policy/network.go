package policy

import (
	"net/netip"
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

// Unlisted says what happens to a destination that no rule lists. The zero value denies it.
type Unlisted string

// The values of network.unlisted.
const (
	UnlistedDeny Unlisted = "deny"
	// UnlistedRecord lets it pass, unless it is the node or a metadata address.
	UnlistedRecord Unlisted = "record"
	// UnlistedAsk holds a connection until the operator answers, or [Network.AskTime] is over.
	UnlistedAsk Unlisted = "ask"
)

// The bounds of [Network.AskTime]. The kernel gives up on a connection after 127 s.
const (
	DefaultAskTime = time.Minute
	MaxAskTime     = 2 * time.Minute
)

// MaxDestinations bounds each list of destinations, since an allowlist is copied into the kernel for each container.
const MaxDestinations = 256

// Network is a profile's rule for egress. All but the mode counts only with an allowlist.
type Network struct {
	Mode  NetworkMode   `json:"mode"`
	Allow []Destination `json:"allow,omitempty"`
	// Peers allows the container's own Docker network, by name and by address. It is "@network" in allow.
	Peers bool `json:"peers,omitempty"`
	// Deny wins over every other entry, and over Unlisted.
	Deny     []Destination `json:"deny,omitempty"`
	Unlisted Unlisted      `json:"unlisted,omitempty"`
	// AskTime is how long a connection is held. Zero means [DefaultAskTime].
	AskTime time.Duration `json:"ask_time_ns,omitempty"`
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
