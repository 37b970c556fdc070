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
	"hardened/hooks/record"
	"hardened/internal/linux"
	"hardened/internal/node/rootfile"
	"hardened/policy"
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

const dnsPort = 53

// Container is what a controller needs of its container and of the monitor.
type Container struct {
	ID, Token  string
	InitPID    int
	Egress     policy.Egress
	Programs   *bpf.Programs
	Namespaces *Namespaces
	Node       *NodeAddresses
	Attachment *bpf.Attachment
	Members    func() ([]int, error)
	Refused    func(gateapi.Refusal)
	// Passed records what the gate has let through, and Asked a request that has begun to wait.
	Passed func(_ gateapi.Passage, isUnlisted bool)
	Asked  func(record.Request)
	// IsPeer reports whether a name is that of a container on one of its Docker networks.
	IsPeer func(policy.Host) bool
	// Memory is the limit that the container was created with.
	Memory int64
	// Note records something that happened to the gate or to the rules.
	Note func(string)
	// Throttle does work that the container has asked for, within its limit on CPU.
	Throttle func(work func())
	// Parent is the container's own controller, if this one is for a scope. It is opened first.
	Parent *Controller
	// Saved is where all is put that another monitor would need to [Adopt] it.
	Saved keeper.Bucket
}

// Controller enforces one container's egress.
type Controller struct {
	container Container
	ctx       context.Context
	stop      context.CancelFunc
	running   sync.WaitGroup
	// inForce is read without the lock, which is held for long while a stuck gate is configured.
	inForce atomic.Pointer[policy.Egress]
	// namespace is too. It is nil until the gate has its sockets and its names, which can then be read as well.
	namespace atomic.Pointer[namespace]
	// peersAt is too. The map is never changed.
	peersAt  atomic.Pointer[map[netip.Addr][]policy.Host]
	requests requests
	// dialling has an entry for each connection that is being made to a server of the operator's.
	dialling chan struct{}
	// querying has one for each query that is being forwarded.
	querying chan struct{}
	warnings rate.Sometimes
	// isBusy belongs to the goroutine that answers the gate.
	isBusy bool

	// These are set once, by Open.
	network *os.File
	sockets sockets
	names   nameService
	caKeys  ca.Keys

	// applying is held while the kernel's rules change. The gate's questions take it, and must not wait for mu.
	applying sync.Mutex

	mu     sync.Mutex
	grants []*grant
	// denied are the operator's, besides the profile's.
	denied []policy.Destination
	gate   *process // nil while none runs
}

// New puts the container's rules by address in force. It fails if a file that the gate will need is not fit for use.
func New(container Container) (*Controller, error) {
	for _, file := range container.Egress.SecretFiles() {
		if _, err := rootfile.ReadSecret(file); err != nil {
			return nil, err
		}
	}
	if err := gateapi.AddRoots(x509.NewCertPool(), container.Egress); err != nil {
		return nil, err
	}
	c := newController(container)
	return c, c.setKernelRules(false)
}

func newController(container Container) *Controller {
	c := &Controller{
		container: container, querying: make(chan struct{}, gateapi.MaxQueries),
		dialling: make(chan struct{}, maxDialling), warnings: rate.Sometimes{Interval: time.Minute},
	}
	c.ctx, c.stop = context.WithCancel(context.Background())
	for _, d := range container.Egress.Allow {
		c.grants = append(c.grants, &grant{Destination: d})
	}
	return c
}

// Open is for the moment before the workload starts, when the engine has built its network and its files are still
// as the engine left them.
func (c *Controller) Open() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	egress := c.container.Egress
	if !egress.HasGate() || c.network != nil || c.ctx.Err() != nil {
		return nil
	}
	init := fmt.Sprint("/proc/", c.container.InitPID)
	root, err := os.OpenFile(init+"/root", unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer root.Close()
	c.names.release() // after a start that failed
	if c.isRouted() {
		c.names = nodeNameService(egress.Resolvers)
	} else {
		c.names = readNameService(root, egress.Resolvers)
	}
	if parent := c.container.Parent; parent != nil {
		c.caKeys = parent.caKeys
	} else if egress.Trust != nil {
		var domains []policy.Host
		for _, d := range egress.Inspected() {
			domains = append(domains, c.names.Forms(d.Name.Domain())...)
		}
		c.caKeys, err = ca.New(egress.Trust.Identity, domains)
		if err != nil {
			return err
		}
		if err := truststore.Install(c.container.InitPID, *egress.Trust, c.caKeys.Certificate); err != nil {
			return err
		}
	}
	c.network, err = os.Open(init + "/ns/net")
	if err != nil {
		return err
	}
	if c.isRouted() {
		if err := addDefaultRoute(c.network); err != nil {
			return fmt.Errorf("give the sandbox its route: %w", err)
		}
	}
	if err := linux.InNetwork(c.network, c.sockets.open); err != nil {
		return fmt.Errorf("open the gate's sockets: %w", err)
	}
	if err := c.joinNamespace(); err != nil {
		return err
	}
	c.saveOpening()
	c.running.Go(c.superviseGate)
	return c.setKernelRules(false)
}

func (c *Controller) joinNamespace() error {
	cookie, err := unix.GetsockoptUint64(keeper.FDs(c.sockets.files...)[0], unix.SOL_SOCKET, unix.SO_NETNS_COOKIE)
	if err != nil {
		return fmt.Errorf("identify the network namespace: %w", err)
	}
	c.namespace.Store(c.container.Namespaces.join(strconv.FormatUint(cookie, 10)))
	return nil
}

// Close ends the gate, and frees all that was held for it.
func (c *Controller) Close() {
	c.mu.Lock()
	if c.gate != nil {
		_ = c.gate.configure(gateapi.Config{IsLast: true}, 2*gateapi.DrainTimeout)
	}
	c.stop()
	c.dropGrants(func(*grant) bool { return true })
	c.mu.Unlock()
	c.running.Wait()
	if joined := c.namespace.Swap(nil); joined != nil {
		c.container.Namespaces.leave(joined)
	}
	c.names.release()
	c.sockets.close()
	_ = c.network.Close()
}

// egress is what is allowed now. The caller holds the lock.
func (c *Controller) egress() policy.Egress {
	egress := c.container.Egress
	egress.Allow = nil
	egress.Private = slices.Clip(egress.Private)
	egress.Deny = slices.Concat(egress.Deny, c.denied)
	for _, granted := range c.grants {
		egress.Allow = append(egress.Allow, granted.Destination)
		if granted.makesPrivate(egress) {
			egress.Private = append(egress.Private, granted.Name)
		}
	}
	return egress
}

// Egress returns the rules that are in force, with what the operator has allowed and revoked.
func (c *Controller) Egress() policy.Egress { return *c.inForce.Load() }

// HostsAt returns the names by which the container knows an address.
func (c *Controller) HostsAt(address netip.Addr) []policy.Host {
	joined := c.namespace.Load()
	if joined == nil {
		return nil
	}
	if host := joined.hostAt(address, cmp.Or(c.container.Parent, c).container.Token); host != "" {
		return []policy.Host{host}
	}
	return slices.Concat(c.peers()[address], c.names.HostsAt[address])
}

// Passage names a peer that the kernel has let through, and says whether it is an unlisted name.
func (c *Controller) Passage(peer netip.AddrPort) (_ policy.Destination, isUnlisted bool) {
	egress := c.Egress()
	var forms []policy.Destination
	for _, host := range c.HostsAt(peer.Addr()) {
		forms = append(forms, policy.Destination{Name: policy.Pattern(host), Port: peer.Port()})
	}
	forms = append(forms, policy.DestinationOf(peer))
	if i := slices.IndexFunc(forms, egress.Allows); i >= 0 {
		return forms[i], false
	}
	return forms[0], forms[0].Name != "" && egress.Decide(forms[0]) == policy.Record && c.peers()[peer.Addr()] == nil
}
