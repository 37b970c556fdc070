package monitorapi

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/linux"
	"io"
	"net"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Timeout is how long one side waits for the other.
const Timeout = 30 * time.Second

// Call sends a request to the running monitor and waits for its acknowledgement.
func Call(request Request) (Response, error) {
	request = request.Clipped().versioned()
	response, err := call(request)
	// The monitor has died, and its keeper holds the socket for the next.
	isCutOff := errors.Is(err, io.EOF) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE)
	if isCutOff && slices.Contains(repeatable, request.Operation) {
		return call(request)
	}
	return response, err
}

// repeatable operations do no harm if the monitor had performed them already, but for a second entry in the log.
var repeatable = []Operation{
	Start, Pause, Resume, Update, Kill, Delete, AwaitEnd, List, RefuseCreate, RefuseExec, RefuseUpdate,
}

func call(request Request) (Response, error) {
	conn, err := dial(layout.MonitorSocket)
	if err != nil {
		return Response{}, err
	}
	defer conn.Close()

	var response Response
	err = errors.Join(conn.SetDeadline(time.Now().Add(Timeout)), Send(conn, request, request.Files))
	if err == nil {
		err = Receive(conn, &response, &response.Files)
	}
	if err != nil {
		return Response{}, fmt.Errorf("the monitor did not answer (see %s): %w", layout.MonitorLog, err)
	}
	return response, response.err()
}

// IsRunning reports whether a monitor is listening.
func IsRunning() bool {
	_, err := ListenerPID(layout.MonitorSocket)
	return err == nil
}

// ListenerPID asks the kernel who listens on a monitor's socket. The id is zero if that
// process is outside our pid namespace, and the error is [ErrNotRunning] if there is none.
func ListenerPID(path string) (int, error) {
	conn, err := dial(path)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	peer, err := linux.Peer(conn)
	if err != nil {
		return 0, err
	}
	return int(peer.Pid), nil
}

func dial(path string) (*net.UnixConn, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path, Net: "unix"})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ECONNREFUSED) {
		return nil, ErrNotRunning
	}
	return conn, err
}
