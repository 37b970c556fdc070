package linux

import (
	"cmp"
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Control calls a function with a file's descriptor, which stays open meanwhile and keeps its mode.
func Control(file syscall.Conn, use func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) { err = use(int(fd)) })
	return cmp.Or(controlErr, err)
}

// Poll is poll(2) for one descriptor, tried again after a signal. It returns the events that have happened.
func Poll(fd int, events int16, timeout time.Duration) int16 {
	polled := []unix.PollFd{{Fd: int32(fd), Events: events}}
	for {
		if _, err := unix.Poll(polled, int(timeout.Milliseconds())); !errors.Is(err, unix.EINTR) {
			return polled[0].Revents
		}
	}
}

// HasHungUp reports whether a socket is closed or reset, or has ended in both directions. It may have data left.
func HasHungUp(socket syscall.Conn) bool { return isReady(socket, 0) }

// HasPeerClosed reports whether a socket's peer will send nothing more.
func HasPeerClosed(socket syscall.Conn) bool { return isReady(socket, unix.POLLRDHUP) }

// IsReadable reports whether a read or an accept would return at once.
func IsReadable(file syscall.Conn) bool { return isReady(file, unix.POLLIN) }

func isReady(file syscall.Conn, events int16) bool {
	isReady := true // if the file is closed
	_ = Control(file, func(fd int) error {
		isReady = Poll(fd, events, 0) != 0
		return nil
	})
	return isReady
}

// Await waits for one of the events or a hang-up. It fails at the deadline for reads, and when the file is closed.
func Await(file syscall.Conn, events int16) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Read(func(fd uintptr) bool { return Poll(int(fd), events, 0) != 0 })
}

// Pollable takes over a descriptor, so that a goroutine can wait on it without holding a thread.
func Pollable(fd int, name string) *os.File {
	_ = unix.SetNonblock(fd, true) // only a bad descriptor fails, and so will each use of it
	return os.NewFile(uintptr(fd), name)
}

// Peer asks the kernel who is at the other end of a Unix socket.
func Peer(socket syscall.Conn) (peer *unix.Ucred, err error) {
	err = Control(socket, func(fd int) (err error) {
		peer, err = unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
		return err
	})
	return peer, err
}
