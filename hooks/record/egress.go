package record

import (
	"hardened/policy"
	"time"
)

// Egress is the part of a report that says where a container went.
type Egress struct {
	// Unlisted is empty unless it is "record", under which egress is not enforced, or "ask".
	Unlisted policy.Unlisted `json:"unlisted,omitempty"`
	// Reached has each destination that was let through, in the order of first use.
	Reached []Traffic `json:"reached,omitempty"`
	// Waiting is empty once the container has ended.
	Waiting []Request `json:"waiting,omitempty"`
}

// TrafficKind says what a [Traffic] counts.
type TrafficKind string

// The kinds of traffic. Later releases may add more.
const (
	TCP TrafficKind = "tcp"
	UDP TrafficKind = "udp"
	// Lookup is an unlisted name that was sent to the resolver and found. It has no port, and no counts.
	Lookup TrafficKind = "lookup"
	// FailedLookup is one that was not found.
	FailedLookup TrafficKind = "failed_lookup"
	// Inbound sums up the connections and datagrams that others began. It has no destination.
	Inbound TrafficKind = "inbound"
	// Further sums up the destinations that the list has no room for. It has none of its own.
	Further TrafficKind = "further"
)

// Traffic is what passed between a container and one destination. Bytes are those of the payload.
type Traffic struct {
	Kind TrafficKind `json:"kind"`
	// Destination is written as in network.allow. It has the name by which the container knew the address, if any.
	Destination string `json:"destination,omitempty"`
	// Connections counts attempts, and for UDP sockets.
	Connections   uint64 `json:"connections"`
	SentBytes     uint64 `json:"sent_bytes"`
	ReceivedBytes uint64 `json:"received_bytes"`
	// IsUnlisted means that it passed only because network.unlisted is "record".
	IsUnlisted bool `json:"unlisted,omitempty"`
	// NeedsPrivate means that the name led to a private address, which network.private does not let it.
	NeedsPrivate bool `json:"needs_private,omitempty"`
	// NeedsUnchecked means that a connection to the name named another host, or none, and is not in network.unchecked.
	NeedsUnchecked bool `json:"needs_unchecked,omitempty"`
}

// Request is a destination for which connections are held, until the operator allows or denies it.
type Request struct {
	// Destination is written as in network.allow, with its port.
	Destination string    `json:"destination"`
	Since       time.Time `json:"since"`
	// Until is when it is denied for want of an answer.
	Until time.Time `json:"until"`
}
