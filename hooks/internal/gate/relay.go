package gate

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// relay joins two sockets until both directions have ended. It never times out: an idle connection is a working one.
func relay(ctx context.Context, client, server socket) {
	abort := func() { reset(client); reset(server) }
	stop := context.AfterFunc(ctx, abort)
	var directions sync.WaitGroup
	for _, ends := range [][2]socket{{client, server}, {server, client}} {
		directions.Go(func() {
			err := pump(ends[0], ends[1])
			if err == nil {
				_ = ends[0].CloseWrite()
			} else if !errors.Is(err, unix.EPIPE) { // after which the reader's last words may still be on their way
				abort()
			}
		})
	}
	directions.Wait()
	stop()
	_, _ = client.Close(), server.Close()
}

// pump has the kernel splice a stream only while it is busy, since that takes a pipe, and a user's pipes are limited.
func pump(to, from socket) error {
	for buffer := make([]byte, 8<<10); ; {
		size, err := from.Read(buffer)
		if size > 0 {
			_, err = to.Write(buffer[:size])
		}
		if err == nil && size == len(buffer) {
			err = burst(to, from)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// A stream that brings a batch in each span is moved a batch at a time, since waking up costs more than
// splicing. Its last bytes then wait for two spans at most.
const (
	span  = 4 * time.Millisecond
	batch = 1 << 20
)

func burst(to, from socket) error {
	for isBatching := false; ; isBatching = true {
		_ = from.SetReadDeadline(time.Now().Add(span))
		moved, err := io.CopyN(to, from, math.MaxInt64)
		switch {
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return err
		case moved < batch && isBatching:
			return errors.Join(wakeAt(from, 1), from.SetReadDeadline(time.Time{}))
		case moved < batch:
			return from.SetReadDeadline(time.Time{})
		case !isBatching:
			_ = wakeAt(from, batch)
		}
	}
}

// wakeAt sets how many bytes a socket gathers before it wakes its reader.
func wakeAt(conn socket, bytes int) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVLOWAT, bytes) })
	return errors.Join(controlErr, err)
}

// reset ends a connection in a way that its peer cannot take for an orderly end.
func reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

// awaitData returns true once a socket has data or has ended, and takes nothing from it.
func awaitData(conn socket) bool {
	raw, err := conn.SyscallConn()
	return err == nil && raw.Read(func(fd uintptr) bool {
		_, _, err := unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_PEEK|unix.MSG_DONTWAIT)
		return !errors.Is(err, unix.EAGAIN)
	}) == nil
}

// serverSpeaksFirst waits for either side.
func serverSpeaksFirst(client, server socket) bool {
	interrupt := func(conn socket) { _ = conn.SetReadDeadline(time.Unix(1, 0)) }
	var (
		watch           sync.WaitGroup
		hasServerSpoken bool
	)
	watch.Go(func() {
		hasServerSpoken = awaitData(server)
		interrupt(client)
	})
	hasClientSpoken := awaitData(client)
	interrupt(server)
	watch.Wait()
	_, _ = client.SetReadDeadline(time.Time{}), server.SetReadDeadline(time.Time{})
	return hasServerSpoken && !hasClientSpoken
}
