// Package egress is the monitor's side of one container's egress: its rules in the kernel,
// the sockets on its loopback, and the gate that is started to serve them.
package egress

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/egress/ca"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/egress/truststore"
	"hardened/hooks/internal/keeper"
	"hardened/internal/linux"
	"hardened/internal/node/rootfile"
	"hardened/policy"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"
)

const (
	dnsPort = 53
	// maxGated bounds what a hosts file can put into the kernel.
	maxGated = 4096
)

// Container is what a gatehouse needs of its container and of the monitor.
type Container struct {
	ID, Token  string
	InitPID    int
	Egress     policy.Egress
	Programs   *bpf.Programs
	Namespaces *Namespaces
	Attachment *bpf.Attachment
	Members    func() ([]int, error)
	Refused    func(gateapi.Refusal)
	// Memory is the cap that the container was created with.
	Memory int64
	// Note records something that happened to the gate or to the rules.
	Note func(string)
	// Throttle does work that the container has asked for, within its cap on CPU.
	Throttle func(work func())
	// Parent is the container's own gatehouse, if this one is for a scope. It is opened first.
	Parent *Controller
	// Saved is where all is put that another monitor would need to [Adopt] it.
	Saved keeper.Bucket
}

// Controller keeps one container's egress.
type Controller struct {
	container Container
	ctx       context.Context
	stop      context.CancelFunc
	running   sync.WaitGroup
	// hostsFile is read without the lock, which an order to a stuck gate holds for long.
	hostsFile atomic.Pointer[map[netip.Addr][]policy.Host]
	// inForce is for the same readers.
	inForce atomic.Pointer[policy.Egress]
	// namespace is too, and is nil until the gate has its sockets.
	namespace atomic.Pointer[namespace]
	// carried has an entry for each connection to a server of the operator's.
	carried    chan struct{}
	pairs      tcpPairs
	complaints rate.Sometimes
	// isBusy belongs to the goroutine that answers the gate.
	isBusy bool

	// These are set once, by Open.
	network   *os.File
	sockets   sockets
	names     *nameService
	authority ca.Keys

	mu     sync.Mutex
	grants []*grant
	gate   *process // nil while none runs
}

// New puts the container's rules by address in force. It fails if a file that the gate will need is not fit for use.
func New(c Container) (*Controller, error) {
	for _, file := range c.Egress.SecretFiles() {
		if _, err := rootfile.ReadSecret(file); err != nil {
			return nil, err
		}
	}
	for _, file := range c.Egress.Roots {
		if content, _ := os.ReadFile(file); !x509.NewCertPool().AppendCertsFromPEM(content) {
			return nil, fmt.Errorf("network.roots: %s is missing, or has no certificate in PEM", file)
		}
	}
	g := newController(c)
	return g, g.setKernelRules()
}

func newController(c Container) *Controller {
	g := &Controller{container: c, names: &nameService{}, carried: make(chan struct{}, maxCarried), complaints: rate.Sometimes{Interval: time.Minute}}
	g.ctx, g.stop = context.WithCancel(context.Background())
	for _, d := range c.Egress.Allow {
		g.grants = append(g.grants, &grant{Destination: d})
	}
	return g
}

// Open is for the moment before the workload starts, when the engine has built its network and its files are still as the engine left them.
func (g *Controller) Open() (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	egress := g.container.Egress
	if !egress.HasGate() || g.network != nil || g.ctx.Err() != nil {
		return nil
	}
	init := fmt.Sprint("/proc/", g.container.InitPID)
	root, err := os.OpenFile(init+"/root", unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer root.Close()
	g.names.release() // after a start that failed
	g.names = readNameService(root, egress.Resolvers)
	if parent := g.container.Parent; parent != nil {
		g.authority = parent.authority
	} else if egress.Trust != nil {
		var domains []policy.Host
		for _, d := range egress.Inspected() {
			domains = append(domains, g.names.Forms(d.Name.Domain())...)
		}
		if g.authority, err = ca.ForContainer(egress.Trust.Identity, domains); err != nil {
			return err
		}
		if err := truststore.Install(g.container.InitPID, *egress.Trust, g.authority.Certificate); err != nil {
			return err
		}
	}
	if g.network, err = os.Open(init + "/ns/net"); err != nil {
		return err
	}
	if err := linux.InNetwork(g.network, g.sockets.open); err != nil {
		return fmt.Errorf("open the gate's sockets: %w", err)
	}
	if err := g.joinNamespace(); err != nil {
		return err
	}
	g.keepOpening()
	g.awaitGate()
	return g.setKernelRules()
}

func (g *Controller) joinNamespace() error {
	cookie, err := unix.GetsockoptUint64(keeper.FDs(g.sockets.files...)[0], unix.SOL_SOCKET, unix.SO_NETNS_COOKIE)
	if err != nil {
		return fmt.Errorf("identify the network namespace: %w", err)
	}
	g.namespace.Store(g.container.Namespaces.join(strconv.FormatUint(cookie, 10)))
	return nil
}

func (g *Controller) awaitGate() {
	g.hostsFile.Store(&g.names.hostsAt)
	g.running.Go(g.keepGate)
}

// Close ends the gate, and frees all that was held for it.
func (g *Controller) Close() {
	g.mu.Lock()
	if g.gate != nil {
		_ = g.gate.order(gateapi.Orders{IsLast: true}, 2*gateapi.DrainTimeout)
	}
	g.stop()
	g.dropGrants(func(*grant) bool { return true })
	g.mu.Unlock()
	g.running.Wait()
	if joined := g.namespace.Swap(nil); joined != nil {
		g.container.Namespaces.leave(joined)
	}
	g.names.release()
	g.sockets.close()
	g.pairs.close()
	if g.network != nil {
		_ = g.network.Close()
	}
}

// egress is what is allowed now. The caller holds the lock.
func (g *Controller) egress() policy.Egress {
	egress := g.container.Egress
	egress.Allow = nil
	egress.Private = slices.Clip(egress.Private)
	for _, granted := range g.grants {
		egress.Allow = append(egress.Allow, granted.Destination)
		if granted.makesPrivate(egress) {
			egress.Private = append(egress.Private, granted.Name)
		}
	}
	return egress
}

func (g *Controller) setKernelRules() error {
	egress := g.egress()
	g.inForce.Store(&egress)
	rules := bpf.Rules{Loopback: egress.Loopback, Gate: g.sockets.entrance}
	gated, fromHostsFile := map[policy.Destination]bool{}, 0
	gate := func(addresses netip.Prefix, port uint16) {
		gated[policy.Destination{Addresses: addresses, Port: port}] = true
	}
	for _, all := range []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()} {
		if everywhere := netip.PrefixFrom(all, 0); !egress.Allows(policy.Destination{Addresses: everywhere, Port: dnsPort}) {
			gate(everywhere, dnsPort)
		}
	}
	for _, d := range egress.Allow {
		if d.Name == "" {
			rules.Direct = append(rules.Direct, d)
			continue
		}
		gate(standInsIPv4, d.Port)
		gate(standInsIPv6, d.Port)
		for host, addresses := range g.names.Hosts {
			for _, address := range addresses {
				if d.Name.Matches(host) && fromHostsFile < maxGated {
					fromHostsFile++
					gate(netip.PrefixFrom(address, address.BitLen()), d.Port)
				}
			}
		}
	}
	if rules.Gate.Port != 0 {
		rules.Gated = slices.Collect(maps.Keys(gated))
	}
	return g.container.Attachment.SetRules(rules)
}

// Egress returns the rules that are in force, with what the operator has allowed and revoked.
func (g *Controller) Egress() policy.Egress { return *g.inForce.Load() }

// HostsAt returns the names by which the container knows an address.
func (g *Controller) HostsAt(address netip.Addr) []policy.Host {
	if joined := g.namespace.Load(); joined != nil {
		if host := joined.hostAt(address, cmp.Or(g.container.Parent, g).container.Token); host != "" {
			return []policy.Host{host}
		}
	}
	if hosts := g.hostsFile.Load(); hosts != nil {
		return (*hosts)[address]
	}
	return nil
}
