package tcprelay

import (
	"hardened/internal/linux"
	"net"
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
	err := linux.Control(conn, func(fd int) (err error) {
		info, err = unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
		return err
	})
	return err == nil && info.Notsent_bytes > 0 && info.State != unix.BPF_TCP_CLOSE
}

// AwaitReadable returns false if the deadline comes first. Unlike a peek, it leaves an error for the next read.
func AwaitReadable(conn *net.TCPConn) bool { return linux.Await(conn, unix.POLLIN) == nil }

// SetOption sets a socket's option that is a number.
func SetOption(conn *net.TCPConn, level, option, value int) error {
	return linux.Control(conn, func(fd int) error { return unix.SetsockoptInt(fd, level, option, value) })
}
