package monitorapi

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"net"
	"syscall"
	"time"
)

// Patience is how long one side waits for the other.
const Patience = 30 * time.Second

// ErrNotRunning means that no monitor is listening.
var ErrNotRunning = errors.New("the monitor is not running")

// Call sends a request to the running monitor and waits for its acknowledgement.
func Call(request Request) (Response, error) {
	conn, err := dial()
	if err != nil {
		return Response{}, err
	}
	defer conn.Close()

	request.Version = Version
	var response Response
	if err = errors.Join(conn.SetDeadline(time.Now().Add(Patience)), Send(conn, request, request.Files)); err == nil {
		err = Receive(conn, &response, &response.Files)
	}
	switch {
	case err != nil:
		return Response{}, fmt.Errorf("the monitor did not answer (see %s): %w", layout.MonitorLog, err)
	case response.Refusal != nil:
		return Response{}, response.Refusal
	case response.Error != "":
		return Response{}, errors.New(response.Error)
	}
	return response, nil
}

// IsRunning reports whether a monitor is listening.
func IsRunning() bool {
	conn, err := dial()
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func dial() (*net.UnixConn, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: layout.MonitorSocket, Net: "unix"})
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, ErrNotRunning
	}
	return conn, err
}
