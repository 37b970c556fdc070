package manager

import (
	"cmp"
	"context"
	"errors"
	"hardened/internal/linux"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// These are for a server whose queue of connections is full. Each dial has a thread while it waits.
const (
	dialTimeout = 10 * time.Second
	maxDials    = 16
)

type duplex interface {
	net.Conn
	CloseRead() error
	CloseWrite() error
	// The service hands the socket itself to its front.
	syscall.Conn
}

// connection keeps its sandbox from being idle.
type connection struct {
	duplex
	release func()
	forget  func() bool
}

func (c connection) Close() error {
	c.forget()
	c.release()
	return c.duplex.Close()
}

func (v view) Dial(ctx context.Context, id string, port uint16) (net.Conn, error) {
	return callOn(ctx, v, id, func(ctx context.Context, s *sandbox) (net.Conn, error) {
		if s.FiltersOutput && port != lasting.HolderPort {
			return nil, holderapi.RefuseUnfiltered("access to a port", s.Profile, "have a command fetch from it")
		}
		var calls context.Context
		err := s.step(ctx, func() error {
			calls = s.calls
			return s.beginUse()
		})
		if err != nil {
			return nil, err
		}
		v.noteUse(s)
		release := sync.OnceFunc(func() { s.use(-1) })
		conn, err := s.dial(ctx, port)
		if err != nil {
			release()
			return nil, err
		}
		// A shutdown also reaches the front's copy of the socket.
		forget := context.AfterFunc(calls, func() { _ = errors.Join(conn.CloseRead(), conn.CloseWrite()) })
		return connection{conn, release, forget}, nil
	})
}

func (s *sandbox) beginUse() error {
	err := s.requireAlive()
	switch {
	case err != nil || s.State == lasting.Running:
	case s.ResumesOnUse:
		err = s.resume()
	default:
		err = errkind.Ended.Errorf("the sandbox is paused; resume it first")
	}
	if err == nil {
		s.use(1)
	}
	return err
}

func (s *sandbox) dial(ctx context.Context, port uint16) (duplex, error) {
	ctx, cancel := untilEither(ctx, s.life)
	defer cancel()
	if port == lasting.HolderPort {
		return holderapi.Dial(ctx, s.ID)
	}
	conn, err := s.dialPort(ctx, port)
	if err != nil {
		silence := errkind.Unreachable.Errorf("nothing in the sandbox answers on the port %d", port)
		return nil, cmp.Or(context.Cause(ctx), context.Cause(s.life), silence)
	}
	return conn, nil
}

// dialPort tries both addresses of the loopback, since a server that listens on localhost may have either.
func (s *sandbox) dialPort(ctx context.Context, port uint16) (conn duplex, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	connect := func() (err error) {
		for _, loopback := range []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()} {
			conn, err = new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(loopback, port))
			if !errors.Is(err, syscall.ECONNREFUSED) {
				break
			}
		}
		return err
	}
	err = inTurn(ctx, s.dials, func() error {
		// This keeps the pidfd open. If a kill closed it, its number could come to mean another sandbox, or the node.
		return linux.Control(s.init, func(int) error { return linux.InNamespaces(s.init, unix.CLONE_NEWNET, connect) })
	})
	return conn, err
}
