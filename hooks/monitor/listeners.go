package monitor

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/proc"
	"hardened/internal/fdpass"
	"hardened/internal/node/monitorapi"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// listener is a seccomp listener, with what libcontainer said of it.
type listener struct {
	proc.Listener `json:"-"`
	// Metadata is the container's token, and for an exec with a ticket "token/ticket".
	Metadata string `json:"Metadata"`
	PID      int    `json:"PID"`

	kept keeper.Bucket
}

func (l listener) name() string { return fmt.Sprint(l.Metadata, " ", l.PID) }

// drop is safe: the calls that it would have answered fail with ENOSYS.
func (l listener) drop() {
	l.kept.Drop(l.name())
	l.Close()
}

// acceptListener receives a listener from libcontainer, which sends one for each create and each exec.
func (m *monitor) acceptListener(conn *net.UnixConn) error {
	var process specs.ContainerProcessState
	fds, err := monitorapi.ReceiveDescriptors(conn, &process)
	if err != nil {
		return err
	}
	if len(fds) != 1 {
		fdpass.CloseAll(fds)
		return errors.New("expected one seccomp listener")
	}
	l := listener{Metadata: process.Metadata, PID: process.Pid, kept: m.listeners.kept}
	if l.Listener, err = proc.NewListener(fds[0]); err != nil {
		return err
	}
	l.kept.Put(l.name(), l, l.FD, l.Memory)
	m.route(l)
	return nil
}

func (m *monitor) route(l listener) {
	token, ticket, _ := strings.Cut(l.Metadata, "/")
	if c := m.find(token); c != nil {
		go c.followExec(ticket, l)
	} else {
		m.listeners.park(l)
	}
}

// parking is where a container's first listener and its registration meet. They come by different sockets, in either order.
type parking struct {
	kept  keeper.Bucket
	mu    sync.Mutex
	spots map[string]chan listener
}

func (p *parking) spot(token string) (spot chan listener, leave func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spots == nil {
		p.spots = map[string]chan listener{}
	}
	if p.spots[token] == nil {
		p.spots[token] = make(chan listener)
	}
	return p.spots[token], func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.spots, token)
	}
}

func (p *parking) park(l listener) {
	spot, leave := p.spot(l.Metadata)
	go func() {
		defer leave()
		select {
		case spot <- l:
		case <-time.After(monitorapi.Patience):
			l.drop()
		}
	}()
}

func (p *parking) collect(token string) (listener, error) {
	spot, leave := p.spot(token)
	defer leave()
	select {
	case l := <-spot:
		return l, nil
	case <-time.After(monitorapi.Patience / 3):
		return listener{}, errors.New("the container's seccomp listener did not arrive")
	}
}
