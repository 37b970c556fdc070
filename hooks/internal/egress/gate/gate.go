// Package gate is the process that serves one container's DNS and its connections by name.
// It is the only code that parses a container's traffic, and so it has no privilege.
package gate

import (
	"context"
	"crypto/x509"
	"fmt"
	"hardened/hooks/internal/egress/broker"
	"hardened/hooks/internal/egress/ca"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/egress/modelcheck"
	"hardened/internal/plaintext"
	"hardened/policy"
	"math"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

// The gate's limits. Those on its process are set by the monitor.
const (
	// These two are for names that go to the resolver, and again for those that go on record as denied.
	namesPerSecond  = 200
	nameBurst       = 1000
	maxOpenQueries  = 1024
	maxHeaderBytes  = 64 << 10
	maxOpenRequests = 512
	// maxHeld is how many connections may wait for the operator. It leaves room for those that are allowed.
	maxHeld = 64
	// greetingTimeout is how long a client has to finish a ClientHello or a request's head.
	greetingTimeout = 30 * time.Second
)

// monitor is what a gate cannot know or do by itself.
type monitor interface {
	Ask(gateapi.Question) (gateapi.Answer, error)
	DialNode(address string) (*net.TCPConn, error)
}

type gate struct {
	monitor monitor
	route   route // nil unless the container is a lasting sandbox
	names   gateapi.NameService
	node    []netip.Addr
	roots   *x509.CertPool
	issuer  ca.Issuer
	vault   broker.Vault
	checker modelcheck.Checker
	cache   cache
	egress  atomic.Pointer[policy.Egress]

	lookups                singleflight.Group
	lookupRate, denialRate *rate.Limiter
	unlistedDenials        rate.Sometimes

	intake                       intake
	arrivals                     arrivals
	passages                     passages
	clients                      clients
	queries, requests, held      slots
	largeDownloads, largeUploads slots
	forwarding                   slots
	// wasUsed is set by each query and connection.
	wasUsed atomic.Bool

	mu      sync.Mutex
	flows   map[*flow]context.CancelFunc
	changed chan struct{}
}

func newGate(config gateapi.Config, m monitor, roots *x509.CertPool) *gate {
	g := &gate{
		monitor: m, names: config.Names, node: config.NodeAddrs, roots: roots, issuer: ca.Issuer{Keys: config.CA},
		lookupRate: rate.NewLimiter(namesPerSecond, nameBurst), denialRate: rate.NewLimiter(namesPerSecond, nameBurst),
		unlistedDenials: rate.Sometimes{Interval: time.Second}, flows: map[*flow]context.CancelFunc{},
		queries: make(slots, maxOpenQueries), requests: make(slots, maxOpenRequests),
		largeDownloads: make(slots, largeWindows), largeUploads: make(slots, largeWindows),
		held: make(slots, maxHeld), forwarding: make(slots, gateapi.MaxQueries), changed: make(chan struct{}),
		arrivals: arrivals{byCaller: map[netip.AddrPort]*arrival{}},
		clients: clients{
			served: make(slots, gateapi.MaxConnections), waiting: make(slots, gateapi.MaxConnections),
			sweeps: rate.Sometimes{Interval: sweepInterval}, open: map[*net.TCPConn]context.CancelFunc{},
		},
	}
	g.clients.idle = time.AfterFunc(math.MaxInt64, g.reportIdle)
	g.egress.Store(&config.Egress)
	g.vault.Read = g.secret
	g.checker = modelcheck.Checker{
		Judge: config.Egress.Judge, Key: g.secret, Transport: g.nodeTransport(config.Egress.Judge.Address),
	}
	return g
}

func (g *gate) secret(file string) (string, error) {
	answer, err := g.monitor.Ask(gateapi.Question{Secret: file})
	return answer.Secret, err
}

// record returns once the monitor has the refusal, so that it is on record before the container hears of it.
func (g *gate) record(cause gateapi.Cause, host policy.Host, port uint16, detail string) {
	const longest = 300
	refusal := &gateapi.Refusal{Cause: cause, Host: host, Port: port, Detail: plaintext.Clip(detail, longest)}
	_, _ = g.monitor.Ask(gateapi.Question{Refusal: refusal})
}

// overLimit records a limit that was met, in words that follow "more than".
func (g *gate) overLimit(format string, args ...any) {
	g.record(gateapi.OverLimit, "", 0, fmt.Sprintf(format, args...))
}
