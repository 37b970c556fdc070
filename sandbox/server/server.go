// Package server serves a sandbox service's API, MCP tools and dashboard.
package server

import (
	"cmp"
	"context"
	"fmt"
	"hardened/sandbox"
	"hardened/sandbox/client"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/api"
	"hardened/sandbox/internal/e2b"
	"hardened/sandbox/internal/node"
	"hardened/sandbox/internal/ports"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/netutil"
)

// What one submitter may have at once, unless the options say otherwise.
const (
	DefaultRequestsEach  = 32
	DefaultSandboxesEach = 16
)

const (
	// connectionsPerRequest leaves room, at each address, for those that are idle or are being refused.
	connectionsPerRequest = 8
	maxQuota              = 4096
	maxHeaderSize         = 16 << 10
	// stopTimeout is for the last answers, after their programs have been ended.
	stopTimeout = 2 * time.Second
)

// Options say where to listen, and to whom.
type Options struct {
	// Addresses are each "unix:PATH", "HOST:PORT", or ":PORT" for loopback. The default is [client.DefaultAddress].
	Addresses []string
	// Each token file has one caller's token, and only root may read it. TCP needs at least one.
	// A change to a file applies to the next request.
	OperatorTokenFiles, SubmitterTokenFiles []string
	// Hosts are the names that a request's Host may have, besides localhost and IP addresses.
	Hosts []string
	// RequestsEach and SandboxesEach bound what one submitter may have at once. Zero is the default.
	RequestsEach, SandboxesEach int
	// MemoryEach bounds the bytes of memory of one submitter's lasting sandboxes together. Zero is no bound.
	MemoryEach int64
	// E2B serves E2B's API too, and offers the profile workspace to lasting sandboxes.
	E2B bool
	// PortsDomain is the one below which the ports of lasting sandboxes have their names. The default is localhost.
	PortsDomain string
}

// Server holds its addresses until it is closed.
type Server struct {
	listeners  []net.Listener
	tokens     *access.Tokens
	hosts      []string
	quota      access.Quota
	hasE2B     bool
	memoryEach int64
	ports      ports.Domain
}

// Listen reads the tokens and takes the addresses. Callers wait until [Server.Serve].
func Listen(options Options) (*Server, error) {
	tokens, err := access.ReadTokens(options.OperatorTokenFiles, options.SubmitterTokenFiles)
	if err != nil {
		return nil, err
	}
	quota := access.Quota{
		Requests:  cmp.Or(options.RequestsEach, DefaultRequestsEach),
		Sandboxes: cmp.Or(options.SandboxesEach, DefaultSandboxesEach),
	}
	if min(quota.Requests, quota.Sandboxes) < 0 || max(quota.Requests, quota.Sandboxes) > maxQuota {
		return nil, fmt.Errorf("a submitter's requests and sandboxes are each from 1 to %d", maxQuota)
	}
	for _, host := range options.Hosts {
		if host == "" || strings.ContainsAny(host, ":/* ") {
			return nil, fmt.Errorf("the host %q is not a plain name, such as sandbox.example.com", host)
		}
	}
	if len(options.Addresses) == 0 {
		options.Addresses = []string{client.DefaultAddress}
	}
	s := &Server{tokens: tokens, hosts: options.Hosts, quota: quota, hasE2B: options.E2B, memoryEach: options.MemoryEach}
	s.ports = ports.Domain(cmp.Or(options.PortsDomain, "localhost"))
	for _, address := range options.Addresses {
		listener, err := listen(address, len(options.OperatorTokenFiles)+len(options.SubmitterTokenFiles) > 0)
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
		}
		s.listeners = append(s.listeners, netutil.LimitListener(listener, connectionsPerRequest*quota.AllRequests()))
	}
	return s, nil
}

// Addresses are as [client.New] takes them.
func (s *Server) Addresses() (addresses []string) {
	for _, listener := range s.listeners {
		scheme := "http://"
		if listener.Addr().Network() == "unix" {
			scheme = "unix:"
		}
		addresses = append(addresses, scheme+listener.Addr().String())
	}
	return addresses
}

// Serve answers until the context ends, which ends the requests that are under way too.
func (s *Server) Serve(ctx context.Context, service *sandbox.Service) (err error) {
	quotas := access.NewQuotas(service, s.quota)
	quotas.Tokens = s.tokens
	manager, err := s.openLasting(service)
	if err != nil {
		return err
	}
	defer manager.Close()
	quotas.Lasting = manager.For
	quotas.Node = new(node.Observer)
	handler := api.New(quotas, s.tokens, s.hosts, s.ports)
	if s.hasE2B {
		handler = e2b.Wrap(handler, quotas, s.ports)
	}
	server := standardTimeouts.server(ports.Wrap(handler, quotas, s.ports))
	server.MaxHeaderBytes = maxHeaderSize
	server.BaseContext = func(net.Listener) context.Context { return ctx }
	failed := make(chan error, len(s.listeners))
	for _, listener := range s.listeners {
		go func() { failed <- server.Serve(listener) }()
	}
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	stop(server)
	return err
}

func stop(server *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close()
	}
}

// Close gives up the addresses, and removes the sockets.
func (s *Server) Close() {
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
}
