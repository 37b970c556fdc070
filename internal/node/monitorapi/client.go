package monitorapi

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"io"
	"net"
	"os"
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
	conn, err := dial()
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
	conn, err := dial()
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// ListenerPID asks the kernel who listens on a monitor's socket. The id is zero if that
// process is outside our pid namespace, and the error is [ErrNotRunning] if there is none.
func ListenerPID(path string) (int, error) {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0, os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	var peer *unix.Ucred
	err = unix.Connect(socket, &unix.SockaddrUnix{Name: path})
	if err == nil {
		peer, err = unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	}
	switch {
	case meansNoListener(err):
		return 0, ErrNotRunning
	case err != nil:
		return 0, &os.PathError{Op: "connect to", Path: path, Err: err}
	}
	return int(peer.Pid), nil
}

func meansNoListener(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ECONNREFUSED)
}

func dial() (*net.UnixConn, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: layout.MonitorSocket, Net: "unix"})
	if meansNoListener(err) {
		return nil, ErrNotRunning
	}
	return conn, err
}
