package gate

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/egress/tcprelay"
	"hardened/policy"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"time"
)

const (
	dialTimeout = 30 * time.Second
	// firstAttempt doubles with each round, as the kernel's wait to send a SYN again does.
	firstAttempt = time.Second
)

// dialName connects to the real host, to its mock, or to the proxy's tunnel to it.
func (f *flow) dialName(ctx context.Context) (*net.TCPConn, error) {
	g, host, port := f.gate, f.host(), f.port
	if mock, ok := g.mockFor(host, port); ok {
		return g.dialNode(mock)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if g.egress.Load().IsProxied(host) {
		return g.tunnel(ctx, fmt.Sprintf("%s:%d", host, port))
	}
	server, err := g.dialHost(ctx, host, port, f.address.Is6())
	if err == nil {
		f.server.Store(new(policy.DestinationOf(peerOf(server))))
	}
	return server, err
}

// dialHost looks the host up again after each round that fails, since a service that restarts may move.
func (g *gate) dialHost(ctx context.Context, host policy.Host, port uint16, preferIPv6 bool) (*net.TCPConn, error) {
	var failure error
	hasFailed := map[netip.Addr]bool{}
	for timeout := firstAttempt; ctx.Err() == nil; timeout *= 2 {
		addresses, err := g.addressesOf(ctx, host, port)
		addresses = slices.DeleteFunc(addresses, func(address netip.Addr) bool { return hasFailed[address] })
		if len(addresses) == 0 || len(hasFailed) > 2*maxAddresses {
			return nil, cmp.Or(failure, err)
		}
		if preferIPv6 {
			slices.Reverse(addresses)
		}
		for _, address := range addresses {
			conn, err := g.dialAddress(ctx, host, netip.AddrPortFrom(address, port), timeout)
			if err == nil {
				return conn, nil
			}
			failure = err
			if !os.IsTimeout(err) {
				hasFailed[address] = true
			}
		}
		g.cache.forget(host)
	}
	return nil, ctx.Err()
}

// dialAddress takes the host that has led to the address, if any has.
func (g *gate) dialAddress(
	ctx context.Context, host policy.Host, server netip.AddrPort, timeout time.Duration,
) (*net.TCPConn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := g.connect(ctx, gateapi.Server{Host: host, Address: server})
	if err != nil {
		return nil, err
	}
	tcprelay.ResetUnlessClosed(conn)
	g.limitBuffers(conn)
	return conn, nil
}

func (g *gate) mockFor(host policy.Host, port uint16) (address string, ok bool) {
	for _, form := range g.names.Forms(host) {
		if address, ok := g.egress.Load().MockFor(form, port); ok {
			return address, true
		}
	}
	return "", false
}

func (g *gate) dialNode(address string) (*net.TCPConn, error) {
	conn, err := g.monitor.DialNode(address)
	if err != nil {
		return nil, err
	}
	g.limitBuffers(conn)
	return conn, nil
}

func (g *gate) nodeTransport(address string) *http.Transport {
	return &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			conn, err := g.dialNode(address)
			if err != nil {
				return nil, err
			}
			return conn, conn.SetLinger(-1) // the transport closes it, and HTTP shows a cut by itself
		},
		TLSClientConfig: &tls.Config{RootCAs: g.roots},
		IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// proxyLogin returns "user:password", or nothing if the proxy wants none.
func (g *gate) proxyLogin() (string, error) {
	file := g.egress.Load().Proxy.LoginFile
	if file == "" {
		return "", nil
	}
	login, err := g.secret(file)
	if err != nil {
		return "", errors.New("the proxy's login is not available")
	}
	return login, nil
}

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

func (g *gate) tunnel(ctx context.Context, target string) (*net.TCPConn, error) {
	login, err := g.proxyLogin()
	if err != nil {
		return nil, err
	}
	proxy, err := g.dialNode(g.egress.Load().Proxy.Address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = proxy.Close() })()
	head := fmt.Sprintf("CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n", target)
	if login != "" {
		head += "Proxy-Authorization: " + basic(login) + "\r\n"
	}
	_, err = io.WriteString(proxy, head+"\r\n")
	if err == nil {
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
	next := make([]byte, 1)
	for !bytes.HasSuffix(head, []byte("\n\r\n")) && !bytes.HasSuffix(head, []byte("\n\n")) {
		if _, err := io.ReadFull(proxy, next); err != nil || len(head) > maxHeaderBytes {
			return errors.New("the proxy did not answer")
		}
		head = append(head, next[0])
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
