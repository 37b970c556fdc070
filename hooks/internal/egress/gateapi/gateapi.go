// Package gateapi is what the monitor and a container's gate say to each other. The monitor sends
// configs over one socket. Over another the gate, which keeps no state and opens no file, asks questions.
package gateapi

import (
	"crypto/x509"
	"fmt"
	"hardened/hooks/internal/egress/ca"
	"hardened/policy"
	"net/netip"
	"os"
	"time"
)

// Command is the argument with which the monitor's program becomes a gate.
const Command = "gate"

// Version changes when a monitor and the gate of an earlier one would misread each other. That gate is then killed.
const Version = 1

// The gate's descriptors. On its line, each monitor sends it the two sockets, and it sends a byte before it leaves.
// From FirstSocketFD on come pairs of a TCP listener and a UDP socket, and then the raw sockets for SYNs.
const (
	LineFD = 3 + iota
	FirstSocketFD
)

// MaxMessageSize bounds a question and its answer.
const MaxMessageSize = 32 << 10

// MaxConnections is how many connections one container may have through its gate.
const MaxConnections = 512

// DrainTimeout is how long a container's last bytes have to reach their server, after its end.
const DrainTimeout = 2 * time.Second

// Config is a gate's whole set-up. Later ones may differ in the lists Allow, Deny and Private of Egress.
// The gate acknowledges each with one byte.
type Config struct {
	Egress      policy.Egress
	Names       NameService
	NodeAddrs   []netip.Addr
	CA          ca.Keys
	SocketPairs int
	SYNSockets  int
	// IsLast comes alone, when the container has ended. The gate acknowledges it once it has delivered what is left.
	IsLast bool
}

// NameService is how the container would resolve names, as of its start.
type NameService struct {
	Servers []netip.AddrPort `json:"Servers"`
	Search  []policy.Host    `json:"Search"`
	// Dots is how many a name needs to be tried as it is before the search list.
	Dots  int                          `json:"Dots"`
	Hosts map[policy.Host][]netip.Addr `json:"Hosts"`
}

// Question has one field set, besides Resolved.
type Question struct {
	// Caller asks where the connection from an address was meant to go.
	Caller netip.AddrPort `json:",omitzero"`
	// IsOrphan asks whether no process has the connection from an address open any more.
	IsOrphan netip.AddrPort `json:",omitzero"`
	// IsIdle says that the gate has no connection left.
	IsIdle bool `json:",omitempty"`
	// AddressesFor asks for the addresses by which the container is to know a host.
	AddressesFor policy.Host `json:",omitempty"`
	// HostsAt asks for the names by which the container knows an address.
	HostsAt netip.Addr `json:",omitzero"`
	// IsPeer asks whether a name is that of a container on the same Docker network. Peer tells of its addresses.
	IsPeer policy.Host `json:",omitempty"`
	Peer   policy.Host `json:",omitempty"`
	// Resolved are the real addresses of AddressesFor or of Peer.
	Resolved []netip.Addr `json:",omitempty"`
	// IsOpenUnlisted asks whether a name that no rule lets lead to an address may do so.
	IsOpenUnlisted netip.Addr `json:",omitzero"`
	// Hold asks how long a connection to a destination may wait for the operator.
	Hold string `json:",omitempty"`
	// Secret asks for the content of one of the container's secret files.
	Secret string `json:",omitempty"`
	// NodeServer asks for a socket on which a connection to one of the operator's servers will come.
	NodeServer string `json:",omitempty"`
	// Server asks for a socket that has begun to connect, and Query for one on which a resolver's reply will come.
	// They are for a lasting sandbox.
	Server *Server `json:",omitempty"`
	Query  *Query  `json:",omitempty"`
	// Refusal and Passage are for the record.
	Passage *Passage `json:",omitempty"`
	Refusal *Refusal `json:",omitempty"`
}

// Answer is the monitor's reply.
type Answer struct {
	Error string `json:",omitempty"`
	// Origin is what a caller connected to, and Hosts are the names that it knows that address by.
	Origin      netip.AddrPort `json:",omitzero"`
	Hosts       []policy.Host  `json:",omitempty"`
	IsSynthetic bool           `json:",omitempty"`
	// Is answers each question that asks whether something is so.
	Is      bool          `json:",omitempty"`
	HoldFor time.Duration `json:",omitempty"`
	// IPv4 and IPv6 are a host's synthetic addresses.
	IPv4   netip.Addr `json:",omitzero"`
	IPv6   netip.Addr `json:",omitzero"`
	Secret string     `json:",omitempty"`
}

// Passage is a connection that the gate has let through, or a look-up that needed network.unlisted to be "record".
type Passage struct {
	// Host is empty for a connection by address.
	Host policy.Host
	// Origin is what the container connected to, and zero for a look-up.
	Origin netip.AddrPort
	// These are for a look-up, and say what else the name would need under "deny".
	IsFound, NeedsPrivate, NeedsUnchecked bool
}

// Destination returns that of a connection.
func (p Passage) Destination() policy.Destination {
	if p.Host == "" {
		return policy.DestinationOf(p.Origin)
	}
	return policy.Destination{Name: policy.Pattern(p.Host), Port: p.Origin.Port()}
}

// Refusal is something that the gate did not let through, or wants on record.
type Refusal struct {
	Cause Cause
	Host  policy.Host
	// Port is zero for a DNS query.
	Port   uint16
	Detail string
}

// Cause says why the gate refused.
type Cause int

// The causes, and what the detail is for each.
const (
	NotAllowed       Cause = iota // the address, if there is no host
	PrivateAddress                // the address
	ForbiddenAddress              // the address
	OtherName                     // the name in the SNI or the Host header
	OtherProtocol                 // none
	NoRule                        // the method and the path
	ModelRefused                  // the method, the path and the model's reason
	OtherKey                      // the header
	StrayPlaceholder              // the variable
	OverLimit                     // the limit
	UnknownAddress                // the address and the port
	GateEnded                     // how
	Unverified                    // the error
	Distrusted                    // none
	Withheld                      // what the answer is or has
	MisspeltFraming               // the header
	UnservedType                  // the type of DNS record
	DeniedAddress                 // the address
)

// AddRoots adds the certificates of network.roots to a pool.
func AddRoots(pool *x509.CertPool, egress policy.Egress) error {
	for _, file := range egress.Roots {
		if content, _ := os.ReadFile(file); !pool.AppendCertsFromPEM(content) {
			return fmt.Errorf("network.roots: %s is missing, or has no certificate in PEM", file)
		}
	}
	return nil
}
