package monitor

import (
	"errors"
	"hardened/internal/fdpass"
	"hardened/internal/monitorapi"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// acceptListener receives a seccomp listener from libcontainer, which sends one for each create and each exec.
// Dropping a listener is safe: the calls that it would have answered fail with ENOSYS.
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
	token, ticket, _ := strings.Cut(process.Metadata, "/")
	if c := m.find(token); c != nil {
		go c.followExec(ticket, process.Pid, fds[0])
	} else {
		m.listeners.park(process.Metadata, fds[0])
	}
	return nil
}

// parking is where a container's first listener and its registration meet. They come by different sockets, in either order.
type parking struct {
	mu    sync.Mutex
	spots map[string]chan int
}

func (p *parking) spot(token string) (spot chan int, leave func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spots == nil {
		p.spots = map[string]chan int{}
	}
	if p.spots[token] == nil {
		p.spots[token] = make(chan int)
	}
	return p.spots[token], func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.spots, token)
	}
}

func (p *parking) park(token string, listener int) {
	spot, leave := p.spot(token)
	go func() {
		defer leave()
		select {
		case spot <- listener:
		case <-time.After(monitorapi.Patience):
			fdpass.CloseAll([]int{listener})
		}
	}()
}

func (p *parking) collect(token string) (int, error) {
	spot, leave := p.spot(token)
	defer leave()
	select {
	case listener := <-spot:
		return listener, nil
	case <-time.After(monitorapi.Patience / 3):
		return 0, errors.New("the container's seccomp listener did not arrive")
	}
}
