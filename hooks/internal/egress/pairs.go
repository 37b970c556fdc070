package egress

import (
	"errors"
	"hardened/hooks/internal/egress/tcprelay"
	"hardened/internal/linux"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// tcpPairs makes connected sockets that can pass on a reset, which Unix sockets cannot. They are in a network
// namespace that has nothing else, so no container can listen in and a gate cannot connect its end elsewhere.
type tcpPairs struct {
	mu       sync.Mutex
	network  *os.File
	listener *net.TCPListener
	// idle lets go of the namespace, which then lasts only as long as its connections.
	idle *time.Timer
}

func (p *tcpPairs) open() error {
	return linux.InNewNetwork(func() (err error) {
		if err := raiseLoopback(); err != nil {
			return err
		}
		p.network, err = os.Open(linux.ThreadNetwork)
		if err != nil {
			return err
		}
		p.listener, err = net.ListenTCP("tcp4", &net.TCPAddr{IP: localhost.AsSlice()})
		return err
	})
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, _ := unix.NewIfreq("lo") // only a long name fails
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// next returns the monitor's end and the gate's.
func (p *tcpPairs) next() (ours *net.TCPConn, theirs *os.File, err error) {
	const timeout = 5 * time.Second
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener == nil {
		if err := p.open(); err != nil {
			_ = p.network.Close()
			return nil, nil, err
		}
		p.idle = time.AfterFunc(timeout, p.close)
	}
	p.idle.Reset(timeout)
	var dialled net.Conn
	err = linux.InNetwork(p.network, func() (err error) {
		dialled, err = net.DialTimeout("tcp4", p.listener.Addr().String(), timeout)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	defer dialled.Close()
	gate := dialled.(*net.TCPConn)
	tcprelay.ResetUnlessClosed(gate)
	// A reset then follows the gate's close, which would otherwise look like a half-close for a minute.
	err = tcprelay.SetOption(gate, unix.IPPROTO_TCP, unix.TCP_LINGER2, -1)
	_ = p.listener.SetDeadline(time.Now().Add(timeout))
	ours, acceptErr := p.listener.AcceptTCP()
	if acceptErr != nil {
		return nil, nil, acceptErr
	}
	tcprelay.ResetUnlessClosed(ours)
	theirs, fileErr := gate.File()
	err = errors.Join(err, fileErr)
	if err != nil {
		return nil, nil, errors.Join(err, ours.Close(), theirs.Close())
	}
	return ours, theirs, nil
}

func (p *tcpPairs) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		p.idle.Stop()
		_ = p.listener.Close()
		_ = p.network.Close()
		p.listener = nil
	}
}
