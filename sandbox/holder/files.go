package holder

import (
	"hardened/internal/linux"
	"hardened/sandbox/holder/internal/container"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"io"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// filesGrace is how long a file server has to clean up after its connection has ended.
const filesGrace = 2 * time.Second

// serveFiles copies between the connection and a file server. The sandbox gets pipes, and no socket of the host.
func (s *server) serveFiles(conn *net.UnixConn, user string) error {
	command := lasting.Command{Args: []string{holderapi.InsidePath, "files"}, User: user, HasStdin: true}
	if err := holderapi.CheckCommand(command); err != nil {
		return err
	}
	if err := s.container.CheckFiles(); err != nil {
		return err
	}
	child, err := s.container.Start(command)
	if err != nil {
		return err
	}
	defer child.Close()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		child.Wait()
	}()
	if reply(conn, nil, nil) == nil {
		carry(conn, child)
	}
	_ = conn.Close()
	_ = child.Input.Close()
	select {
	case <-ended:
	case <-time.After(filesGrace):
		_ = child.Signal(unix.SIGKILL)
		<-ended
	}
	return nil
}

// carry returns when the server has closed its output, or the client its connection.
func carry(conn *net.UnixConn, child *container.Child) {
	output := child.Outputs[lasting.Stdout]
	// A read would not notice the client leave while the server takes no input, and would keep a wait from starting.
	watched, err := conn.File()
	if err != nil {
		return
	}
	defer watched.Close()
	go func() {
		_ = linux.Await(watched, 0)
		_ = output.Close()
	}()
	go func() { _, _ = io.Copy(io.Discard, child.Outputs[lasting.Stderr]) }()
	go func() {
		_, _ = io.Copy(child.Input, conn)
		_ = child.Input.Close()
	}()
	_, _ = io.Copy(conn, output)
}
