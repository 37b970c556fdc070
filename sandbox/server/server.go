// Package server serves a sandbox service's API, MCP tools and dashboard.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hardened/sandbox"
	"hardened/sandbox/client"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/certificate"
	"hardened/sandbox/internal/frontapi"
	"hardened/sandbox/internal/node"
	"hardened/sandbox/internal/ports"
	"net"
	"strings"

	"github.com/sirupsen/logrus"
)

// What one submitter may have at once, unless the options say otherwise.
const (
	DefaultRequestsEach  = 32
	DefaultSandboxesEach = 16
	DefaultStreamsEach   = access.DefaultStreams
)

const (
	maxQuota   = 4096
	maxStreams = 1 << 16
)

// Options say where to listen, and to whom.
type Options struct {
	// Addresses are each "unix:PATH", "HOST:PORT", or ":PORT" for loopback. The default is [client.DefaultAddress].
	Addresses []string
	// Each token file has one caller's token, and only root may read it. TCP needs at least one.
	// A change to a file applies to the next request.
	OperatorTokenFiles, SubmitterTokenFiles []string
	// Each token folder has such files, which may come and go. A file's name is its holder's.
	OperatorTokenDirs, SubmitterTokenDirs []string
	// TLSCertFile and TLSKeyFile are in PEM, and are for every TCP address. A change applies to new connections.
	TLSCertFile, TLSKeyFile string
	// Hosts are the names that a request's Host may have, besides localhost and IP addresses.
	Hosts []string
	// RequestsEach and SandboxesEach bound what one submitter may have at once. Zero is the default.
	RequestsEach, SandboxesEach int
	// StreamsEach bounds one caller's requests that may stay open for long. Zero is the default.
	StreamsEach int
	// MemoryEach bounds the bytes of memory of one submitter's lasting sandboxes together. Zero is no bound.
	MemoryEach int64
	// E2B serves E2B's API too, and offers the profile workspace to lasting sandboxes.
	E2B bool
	// PortsDomain is the one below which the ports of lasting sandboxes have their names. The default is localhost.
	PortsDomain string
}

// Server holds its addresses until it is closed.
type Server struct {
	settings   settings
	listeners  []net.Listener
	tokens     *access.Tokens
	memoryEach int64
	// certificate is nil without TLS.
	certificate *certificate.Follower

	life context.Context
	end  context.CancelFunc
}

// Listen reads the tokens and takes the addresses. Callers wait until [Server.Serve].
func Listen(options Options) (_ *Server, err error) {
	s := &Server{memoryEach: options.MemoryEach}
	places := access.TokenPlaces{
		OperatorFiles: options.OperatorTokenFiles, SubmitterFiles: options.SubmitterTokenFiles,
		OperatorDirs: options.OperatorTokenDirs, SubmitterDirs: options.SubmitterTokenDirs,
	}
	if s.tokens, err = places.Read(); err != nil {
		return nil, err
	}
	if s.settings, err = settingsOf(options); err != nil {
		return nil, err
	}
	if s.settings.HasTLS {
		files := certificate.Files{Chain: options.TLSCertFile, Key: options.TLSKeyFile}
		if s.certificate, err = certificate.Follow(files.Read); err != nil {
			return nil, err
		}
	}
	s.life, s.end = context.WithCancel(context.Background())
	if err := s.takeAddresses(options.Addresses, !places.IsEmpty()); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func settingsOf(options Options) (settings, error) {
	quota := access.Quota{
		Requests:  cmp.Or(options.RequestsEach, DefaultRequestsEach),
		Sandboxes: cmp.Or(options.SandboxesEach, DefaultSandboxesEach),
		Streams:   cmp.Or(options.StreamsEach, DefaultStreamsEach),
	}
	switch {
	case min(quota.Requests, quota.Sandboxes) < 0 || max(quota.Requests, quota.Sandboxes) > maxQuota:
		return settings{}, fmt.Errorf("a submitter's requests and sandboxes are each from 1 to %d", maxQuota)
	case quota.Streams < 0 || quota.Streams > maxStreams:
		return settings{}, fmt.Errorf("a caller's streams are from 1 to %d", maxStreams)
	case (options.TLSCertFile == "") != (options.TLSKeyFile == ""):
		return settings{}, errors.New("TLS needs both --tls-cert and --tls-key, which may name the same file")
	}
	domain, err := ports.ParseDomain(cmp.Or(options.PortsDomain, "localhost"))
	if err != nil {
		return settings{}, err
	}
	for _, host := range options.Hosts {
		if host == "" || strings.ContainsAny(host, ":/* ") {
			return settings{}, fmt.Errorf("the host %q is not a plain name, such as sandbox.example.com", host)
		}
	}
	return settings{
		Hosts: options.Hosts, Quota: quota, Ports: domain,
		HasE2B: options.E2B, HasTLS: options.TLSCertFile != "",
	}, nil
}

func (s *Server) takeAddresses(addresses []string, hasTokens bool) error {
	if len(addresses) == 0 {
		addresses = []string{client.DefaultAddress}
	}
	for _, address := range addresses {
		listener, err := listenPatiently(address, hasTokens)
		if err != nil {
			return fmt.Errorf("cannot listen on %s: %w", address, err)
		}
		s.listeners = append(s.listeners, listener)
		tcp, isTCP := listener.Addr().(*net.TCPAddr)
		if !isTCP {
			continue
		}
		s.settings.TCP = append(s.settings.TCP, tcp.AddrPort())
		if !tcp.IP.IsLoopback() && !s.settings.HasTLS {
			logrus.Warnf("%s is beyond loopback and has no TLS, so tokens and code travel in plain text; "+
				"give --tls-cert and --tls-key", address)
		}
	}
	if s.settings.HasTLS && len(s.settings.TCP) == 0 {
		return errors.New("TLS is for TCP addresses, and there is none; give --listen HOST:PORT")
	}
	return nil
}

// Addresses are as [client.New] takes them.
func (s *Server) Addresses() (addresses []string) {
	for _, listener := range s.listeners {
		scheme := "http://"
		if !isTCP(listener) {
			scheme = "unix:"
		} else if s.settings.HasTLS {
			scheme = "https://"
		}
		addresses = append(addresses, scheme+listener.Addr().String())
	}
	return addresses
}

// Serve answers until the context ends, which ends the requests that are under way too.
// In a program that calls [Init], a second process parses the requests.
func (s *Server) Serve(ctx context.Context, service *sandbox.Service) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	manager, err := s.openLasting(service)
	if err != nil {
		return err
	}
	defer manager.Close()
	root := frontapi.Root{Backend: service, Lasting: manager.For, Tokens: s.tokens, Node: new(node.Observer)}
	root.Quota = s.settings.Quota
	if s.certificate != nil {
		root.Certificate = s.certificate.Pair
	}
	if canBeFront {
		err = s.serveThroughFront(ctx, root)
	} else {
		err = s.settings.serve(ctx, s.listeners, root)
	}
	if s.life.Err() != nil {
		err = net.ErrClosed
	}
	s.Close()
	return err
}

// Close gives up the addresses, and removes the sockets.
func (s *Server) Close() {
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	if s.end != nil {
		s.end()
	}
}
