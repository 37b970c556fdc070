package tcprelay

import (
	"errors"
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// ResetUnlessClosed makes any end but [Close] a reset. So if this process dies, the peer knows that it was cut off.
func ResetUnlessClosed(conn *net.TCPConn) { _ = conn.SetLinger(0) }

// Close ends a connection in good order, after all that has been written.
func Close(conn *net.TCPConn) {
	_ = conn.SetLinger(-1)
	_ = conn.Close()
}

// Reset ends a connection in a way that its peer cannot take for an orderly end.
func Reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}

// Flush waits until all that was written has been sent, since a reset discards the rest. No event tells of that.
func Flush(conn *net.TCPConn) {
	const longestPause = 100 * time.Millisecond
	for pause := time.Millisecond; hasUnsent(conn); pause = min(2*pause, longestPause) {
		time.Sleep(pause)
	}
}

func hasUnsent(conn *net.TCPConn) bool {
	var info *unix.TCPInfo
	err := control(conn, func(fd int) (err error) {
		info, err = unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
		return err
	})
	return err == nil && info.Notsent_bytes > 0 && info.State != unix.BPF_TCP_CLOSE
}

// HasHungUp reports whether a connection has been reset, or has ended in both directions. It may have data left.
func HasHungUp(conn *net.TCPConn) bool { return isReady(conn, 0) }

// IsReadable reports whether a read or an accept would return at once.
func IsReadable(socket syscall.Conn) bool { return isReady(socket, unix.POLLIN) }

// AwaitReadable returns false if the deadline comes first. Unlike a peek, it leaves an error for the next read.
func AwaitReadable(conn *net.TCPConn) bool { return await(conn, unix.POLLIN) }

func isReady(socket syscall.Conn, events int16) (isReady bool) {
	err := control(socket, func(fd int) error {
		isReady = poll(fd, events)
		return nil
	})
	return isReady || err != nil
}

// await returns true after one of the events or a hang-up.
func await(conn *net.TCPConn, events int16) bool {
	raw, err := conn.SyscallConn()
	return err == nil && raw.Read(func(fd uintptr) bool { return poll(int(fd), events) }) == nil
}

func poll(fd int, events int16) bool {
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return ready > 0
		}
	}
}

// SetOption sets a socket's option that is a number.
func SetOption(conn *net.TCPConn, level, option, value int) error {
	return control(conn, func(fd int) error { return unix.SetsockoptInt(fd, level, option, value) })
}

func control(socket syscall.Conn, use func(fd int) error) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) { err = use(int(fd)) })
	return errors.Join(controlErr, err)
}
