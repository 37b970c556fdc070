package gate

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"hardened/policy"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"syscall"
	"time"
)

const (
	dialPatience = 30 * time.Second
	// attemptPatience is for an address that is not a host's last.
	attemptPatience = 3 * time.Second
)

// socket is a TCP connection, or a Unix one that the monitor carries to the node.
type socket interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// dial connects to the real host, to its mock, or to the proxy's tunnel to it.
func (g *gate) dial(ctx context.Context, host policy.Host, port uint16, preferIPv6 bool) (socket, error) {
	if mock, ok := g.mockFor(host, port); ok {
		return g.dialNode(mock)
	}
	if g.egress.Load().IsProxied(host) {
		return g.tunnel(ctx, fmt.Sprintf("%s:%d", host, port))
	}
	addresses, err := g.addressesOf(ctx, host, port)
	if preferIPv6 {
		slices.Reverse(addresses)
	}
	for i, address := range addresses {
		dialer := net.Dialer{Timeout: attemptPatience}
		if i == len(addresses)-1 {
			dialer.Timeout = dialPatience
		}
		var conn net.Conn
		if conn, err = dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(address, port).String()); err == nil {
			return conn.(*net.TCPConn), nil
		}
	}
	g.cache.put(host, resolution{}) // it may have moved
	return nil, err
}

func (g *gate) mockFor(host policy.Host, port uint16) (address string, ok bool) {
	for _, form := range g.names.Forms(host) {
		if address, ok = g.egress.Load().MockFor(form, port); ok {
			break
		}
	}
	return address, ok
}

func (g *gate) dialNode(address string) (socket, error) {
	conn, err := g.monitor.DialNode(address)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

func (g *gate) nodeTransport(address string) *http.Transport {
	return &http.Transport{
		DialContext:     func(context.Context, string, string) (net.Conn, error) { return g.dialNode(address) },
		TLSClientConfig: &tls.Config{RootCAs: g.roots}, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// proxyLogin returns "user:password", or nothing if the proxy wants none.
func (g *gate) proxyLogin() (string, error) {
	if file := g.egress.Load().Proxy.LoginFile; file != "" {
		return g.secret(file)
	}
	return "", nil
}

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

func (g *gate) tunnel(ctx context.Context, target string) (socket, error) {
	login, err := g.proxyLogin()
	if err != nil {
		return nil, errors.New("the proxy's login is not available")
	}
	proxy, err := g.dialNode(g.egress.Load().Proxy.Address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = proxy.Close() })()
	head := fmt.Sprintf("CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n", target)
	if login != "" {
		head += "Proxy-Authorization: " + basic(login) + "\r\n"
	}
	if _, err = io.WriteString(proxy, head+"\r\n"); err == nil {
		err = readTunnelAnswer(proxy)
	}
	if err != nil {
		_ = proxy.Close()
		return nil, err
	}
	return proxy, nil
}

// readTunnelAnswer reads byte by byte, since what follows the head is the server's.
func readTunnelAnswer(proxy io.Reader) error {
	var head []byte
	for next := make([]byte, 1); !bytes.HasSuffix(head, []byte("\n\r\n")) && !bytes.HasSuffix(head, []byte("\n\n")); head = append(head, next[0]) {
		if _, err := io.ReadFull(proxy, next); err != nil || len(head) > maxHeaderBytes {
			return errors.New("the proxy did not answer")
		}
	}
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(head)), nil)
	if err != nil {
		return errors.New("the proxy's answer was malformed")
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the proxy answered with status %d", response.StatusCode)
	}
	return nil
}
