package holder

import (
	"context"
	"errors"
	"hardened/sandbox/holder/internal/process"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"net"
	"path/filepath"
	"testing"
)

// newIdle returns a server that has no container, and a client of it.
func newIdle(t *testing.T) (*server, holderapi.Client) {
	t.Helper()
	address := &net.UnixAddr{Net: "unix", Name: filepath.Join(t.TempDir(), "s")}
	listener, err := net.ListenUnix("unix", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	dial := func(context.Context) (net.Conn, error) { return net.DialUnix("unix", nil, address) }
	return &server{id: t.Name(), listener: listener, processes: process.NewTable(nil)}, holderapi.Client{Dial: dial}
}

func TestAHolderStaysForOneWhoHasJustConnected(t *testing.T) {
	s, client := newIdle(t)
	conn, err := client.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if s.stopListening() {
		t.Fatal("it left a connection behind")
	}
	if accepted, err := s.listener.Accept(); err != nil || accepted.Close() != nil || !s.stopListening() {
		t.Error("it stays for nobody:", err)
	}
}

func TestRequestsAreBounded(t *testing.T) {
	for open, want := range map[int64]error{maxConnections - 1: nil, maxConnections: errkind.Busy} {
		s, client := newIdle(t)
		s.connections.Store(open)
		go func() {
			if conn, err := s.listener.AcceptUnix(); err == nil {
				s.admit(conn)
			}
		}()
		if _, err := client.List(t.Context()); !errors.Is(err, want) {
			t.Errorf("beside %d others: %v", open, err)
		}
	}
}
