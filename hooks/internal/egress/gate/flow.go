package gate

import (
	"cmp"
	"context"
	"errors"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/egress/tcprelay"
	"hardened/internal/linux"
	"hardened/policy"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// firstLineTimeout is how long a client on an ordinary port may pause in what could be a request's first line.
const firstLineTimeout = 2 * time.Second

// flow is one connection from the container.
type flow struct {
	gate   *gate
	client *net.TCPConn
	// address and port are what the client connected to.
	address netip.Addr
	port    uint16
	// server is where that has led, once it is known and unless it is a mock or the proxy.
	server atomic.Pointer[policy.Destination]
	// These let a flow whose requests the gate serves pass on a reset.
	isClientReset, isServerReset atomic.Bool

	mu sync.Mutex
	// hosts has several names if the hosts file gives them one address, until the client says which it means.
	// A flow by address has one that is empty.
	hosts []policy.Host
	// early was dialled for hosts[0], before the client spoke.
	early *net.TCPConn
}

func (f *flow) run(ctx context.Context) {
	isInspected := slices.ContainsFunc(f.hosts, f.isInspected)
	isUnchecked := f.host() == "" || slices.ContainsFunc(f.gate.names.Forms(f.host()), f.gate.egress.Load().IsUnchecked)
	if !isInspected && isUnchecked {
		f.pass(ctx, nil, nil)
		return
	}
	// The web's ports are where many sites share an address, so only what names its host passes there.
	isStrict := slices.Contains(policy.WebPorts(), f.port) || isInspected
	timeout := greetingTimeout
	if isStrict {
		tcprelay.AwaitReadable(f.client)
		f.dropEarlyIfEnded()
	} else {
		var err error
		f.early, err = f.dial(ctx)
		if err != nil {
			return
		}
		timeout = firstLineTimeout
		if serverSpeaksFirst(f.client, f.early) {
			f.pass(ctx, nil, nil)
			return
		}
	}

	hello := &greeting{Conn: f.client}
	_ = f.client.SetReadDeadline(time.Now().Add(timeout))
	kind, err := hello.sniff(isStrict)
	var name string
	if kind == protocolTLS {
		_ = f.client.SetReadDeadline(time.Now().Add(greetingTimeout))
		name, err = hello.serverName()
	}
	_ = f.client.SetReadDeadline(time.Time{})
	switch {
	case kind == protocolHTTP1:
		f.passHTTP(ctx, hello.head)
	case kind == protocolHTTP2:
		f.serveHTTP(ctx, hello.head, kind)
	case kind == protocolTLS && err == nil:
		f.passTLS(ctx, hello.head, name, isStrict)
	case kind == protocolSSH && isStrict && !f.isInspected(f.host()):
		f.passSSH(ctx, hello.head)
	case len(hello.head) >= maxGreetingSize:
		f.gate.overLimit("%d KiB in a ClientHello or a first line", maxGreetingSize>>10)
	case kind != protocolTLS && !isStrict && errors.Is(err, syscall.ECONNRESET):
		f.pass(ctx, hello.head, err)
	case kind != protocolTLS && !isStrict, len(hello.head) > 0 && f.waivesNames():
		f.pass(ctx, hello.head, nil)
	case errors.Is(err, os.ErrDeadlineExceeded):
		f.gate.overLimit("%v for a ClientHello or a first line", greetingTimeout)
	case len(hello.head) > 0:
		f.record(gateapi.OtherProtocol, "")
	case errors.Is(err, io.EOF):
		tcprelay.Close(f.client)
	}
}

func (f *flow) passTLS(ctx context.Context, hello []byte, name string, isStrict bool) {
	switch {
	case name == "" && isStrict && !f.waivesNames():
		f.record(gateapi.OtherName, "no host")
	case name != "" && !f.claim(name) && !f.waivesNames():
		f.record(gateapi.OtherName, name)
	case f.isInspected(f.host()):
		f.serveHTTP(ctx, hello, protocolTLS)
	default:
		f.pass(ctx, hello, nil)
	}
}

// pass relays the flow as it is, after what has been read of it: a head, and perhaps an error.
func (f *flow) pass(ctx context.Context, head []byte, readErr error) {
	if server, err := f.dial(ctx); err == nil {
		tcprelay.Run(ctx, f.client, server, replay(head, readErr))
	}
}

func replay(head []byte, readErr error) tcprelay.Prelude {
	return func(server io.Writer) (err error) {
		if len(head) > 0 {
			_, err = server.Write(head)
		}
		return cmp.Or(err, readErr)
	}
}

// passSSH lets the server hear nothing until it has shown that it speaks SSH too.
func (f *flow) passSSH(ctx context.Context, head []byte) {
	const banner = "SSH-"
	server, err := f.dial(ctx)
	if err != nil {
		return
	}
	defer tcprelay.Reset(server)
	opening := make([]byte, len(banner))
	_ = server.SetReadDeadline(time.Now().Add(5 * firstLineTimeout))
	if _, err := io.ReadFull(server, opening); err != nil || string(opening) != banner {
		f.record(gateapi.OtherProtocol, "")
		return
	}
	_ = server.SetReadDeadline(time.Time{})
	if _, err := f.client.Write(opening); err == nil {
		tcprelay.Run(ctx, f.client, server, replay(head, nil))
	}
}

func (f *flow) host() policy.Host {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.hosts[0]
}

func (f *flow) isInspected(host policy.Host) bool {
	inspects := func(form policy.Host) bool { return f.gate.egress.Load().Inspects(form, f.port) }
	return slices.ContainsFunc(f.gate.names.Forms(host), inspects)
}

// waivesNames is for a flow that fails the check of names. Under "record" that passes, and is noted for learn.
func (f *flow) waivesNames() bool {
	if !f.isOnlyRecorded() {
		return false
	}
	f.gate.notePassage(gateapi.Passage{Host: f.host(), IsFound: true, NeedsUnchecked: true})
	return true
}

// isOnlyRecorded reports whether the gate has nothing to enforce on the flow.
func (f *flow) isOnlyRecorded() bool {
	f.mu.Lock()
	hosts := f.hosts
	f.mu.Unlock()
	return f.gate.egress.Load().ForUnlisted() == policy.Record && !slices.ContainsFunc(hosts, f.isInspected) &&
		!f.isProxiedInPlain()
}

// claim reports whether a name from the SNI or a Host header is the one that was resolved.
// The first claim settles the flow's host.
func (f *flow) claim(text string) bool {
	name, err := policy.ParseHost(text)
	f.mu.Lock()
	defer f.mu.Unlock()
	isMeant := func(host policy.Host) bool { return slices.Contains(f.gate.names.Forms(host), name) }
	i := slices.IndexFunc(f.hosts, isMeant)
	if err != nil || i < 0 || !f.decide(f.hosts[i]).Passes() {
		return false
	}
	if i > 0 && f.early != nil {
		tcprelay.Close(f.early)
		f.early = nil
	}
	f.hosts = f.hosts[i : i+1]
	return true
}

func (f *flow) takeEarly() (server *net.TCPConn) {
	f.mu.Lock()
	defer f.mu.Unlock()
	server, f.early = f.early, nil
	return server
}

func (f *flow) dropEarly() {
	if server := f.takeEarly(); server != nil {
		tcprelay.Close(server)
	}
}

// dropEarlyIfEnded is for a client that has been silent for so long that the server may have hung up.
func (f *flow) dropEarlyIfEnded() {
	f.mu.Lock()
	isEnded := f.early != nil && linux.HasPeerClosed(f.early)
	f.mu.Unlock()
	if isEnded {
		f.dropEarly()
	}
}

func (f *flow) dial(ctx context.Context) (*net.TCPConn, error) {
	if server := f.takeEarly(); server != nil {
		return server, nil
	}
	if f.host() == "" {
		return f.gate.dialAddress(ctx, "", netip.AddrPortFrom(f.address, f.port), dialTimeout)
	}
	return f.dialName(ctx)
}

func (f *flow) record(cause gateapi.Cause, detail string) {
	f.gate.record(cause, f.host(), f.port, detail)
}
