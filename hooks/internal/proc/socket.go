package proc

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// HasHungUp reports whether the other end of a Unix socket is closed. It does not wait.
func HasHungUp(conn syscall.Conn) (hasHungUp bool) {
	raw, err := conn.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { hasHungUp = pendingEvents(fd)&unix.POLLHUP != 0 })
	}
	return hasHungUp || err != nil
}
