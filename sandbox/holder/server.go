package holder

import (
	"errors"
	"hardened/internal/linux"
	"hardened/sandbox/holder/internal/container"
	"hardened/sandbox/holder/internal/process"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"net"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"
)

const (
	// lingerTime is how long a holder waits for the next request, before it looks whether it is still needed.
	lingerTime = 3 * time.Second
	// farewellTime is how long those who are attached have to read the last output of a sandbox that has ended.
	farewellTime   = 5 * time.Second
	maxConnections = 1024
)

type server struct {
	id       string
	listener *net.UnixListener
	// container is nil if openErr is not.
	container   *container.Container
	openErr     error
	processes   *process.Table
	connections atomic.Int64
}

func newServer(id string, listener *net.UnixListener) *server {
	s := &server{id: id, listener: listener}
	s.container, s.openErr = container.Open(id)
	s.processes = process.NewTable(s.container)
	return s
}

// run returns when the holder is not needed.
func (s *server) run() {
	if s.openErr == nil {
		go func() {
			s.container.AwaitEnd()
			_ = s.listener.Close()
		}()
	}
	wait := lingerTime
	if s.openErr != nil {
		wait = 10 * time.Millisecond
	}
	for hasGarbage := true; ; {
		_ = s.listener.SetDeadline(time.Now().Add(wait))
		conn, err := s.listener.AcceptUnix()
		switch {
		case err == nil:
			hasGarbage = true
			s.admit(conn)
		case errors.Is(err, net.ErrClosed):
			s.awaitReaders()
			return
		case !errors.Is(err, os.ErrDeadlineExceeded):
			time.Sleep(10 * time.Millisecond) // out of descriptors
		case s.connections.Load() == 0 && s.processes.IsEmpty() && s.stopListening():
			return
		case hasGarbage:
			hasGarbage = false
			debug.FreeOSMemory()
		}
	}
}

func (s *server) admit(conn *net.UnixConn) {
	refusal := s.openErr
	if s.connections.Load() >= maxConnections {
		refusal = errkind.Busy.Errorf("a sandbox takes at most %d requests at once", maxConnections)
	}
	if refusal != nil { // unread, so that it costs nothing
		_ = reply(conn, nil, refusal)
		_ = conn.Close()
		return
	}
	s.connections.Add(1)
	go func() {
		defer s.connections.Add(-1)
		defer conn.Close()
		s.serve(conn)
	}()
}

// stopListening fails if someone has just connected. Whoever comes later starts another holder.
func (s *server) stopListening() bool {
	if lock, err := holderapi.Lock(s.id); err == nil { // else the sandbox has been removed
		defer lock.Close()
	}
	if linux.IsReadable(s.listener) {
		return false
	}
	_ = s.listener.Close()
	return true
}

func (s *server) awaitReaders() {
	for start := time.Now(); s.connections.Load() > 0 && time.Since(start) < farewellTime; {
		time.Sleep(5 * time.Millisecond)
	}
}
