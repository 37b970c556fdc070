package metrics

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"
)

// Whoever can reach the port must not be able to use up the monitor's descriptors or memory.
const (
	maxConnections = 16
	maxScrapes     = 2
	maxHeaderBytes = 8 << 10
	timeout        = 10 * time.Second
)

// Server serves the metrics at one address at a time, or at none.
type Server struct {
	Metrics *Metrics

	address  netip.AddrPort
	listener net.Listener
	server   *http.Server
}

// MoveTo serves /metrics at the address from now on. The zero address means nowhere, as does an error.
func (s *Server) MoveTo(address netip.AddrPort) error {
	if address == s.address {
		return nil
	}
	s.Close()
	if !address.IsValid() {
		return nil
	}
	network := "tcp"
	if address.Addr().Is4() {
		network = "tcp4" // or 0.0.0.0 would take in IPv6 too
	}
	listener, err := net.Listen(network, address.String())
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	options := promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, DisableCompression: true}
	routes.Handle("GET /metrics", promhttp.HandlerFor(s.Metrics.registry, options))
	server := &http.Server{
		Handler: routes, ReadTimeout: timeout, WriteTimeout: timeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: log.New(io.Discard, "", 0),
	}
	s.address, s.listener, s.server = address, listener, server
	go func() { _ = server.Serve(netutil.LimitListener(listener, maxConnections)) }()
	return nil
}

// Close frees the address at once.
func (s *Server) Close() {
	if s.server != nil {
		_ = s.server.Close()
		_ = s.listener.Close() // the server may not have met its listener yet
	}
	*s = Server{Metrics: s.Metrics}
}
