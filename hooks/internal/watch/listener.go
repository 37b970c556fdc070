// Package watch holds the monitor's handles on a container: its seccomp listeners, its processes and its cgroups.
package watch

import (
	"errors"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification and response are the kernel's seccomp_notif and seccomp_notif_resp.
type (
	notification struct {
		id     uint64
		thread uint32
		_      uint32 // flags
		number int32
		_      uint32 // ABI: the early filter lets only the native one this far
		_      uint64 // instruction pointer
		args   [6]uint64
	}
	response struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
)

// Call is a system call that waits for its answer.
type Call struct {
	// Thread is in the monitor's pid namespace.
	Thread, Number int
	Args           [6]uint64

	listener uintptr
	id       uint64
}

// Fail makes the call return an error.
func (c Call) Fail(errno unix.Errno) { c.answer(response{errno: -int32(errno)}) }

// Continue lets the call run, and reports whether its caller was still waiting.
func (c Call) Continue() bool {
	return c.answer(response{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE})
}

func (c Call) answer(r response) bool {
	r.id = c.id
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) == 0
}

// IsWaiting reports whether the caller still waits, and so whether what was read of its thread was its own.
func (c Call) IsWaiting() bool {
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == 0
}

// ServeCalls passes each call that a seccomp listener reports to answer, one at a time.
// It returns, closing the listener, once no process is left under the filter.
func ServeCalls(listener int, answer func(Call)) error {
	file, raw, err := pollable(listener, "seccomp listener")
	if err != nil {
		return err
	}
	defer file.Close()
	isFinished := func(fd uintptr) bool {
		for {
			switch events := pendingEvents(fd); {
			case events&unix.POLLIN != 0:
				var n notification
				if ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) == 0 { // else a signal has withdrawn it
					answer(Call{Thread: int(n.thread), Number: int(n.number), Args: n.args, listener: fd, id: n.id})
				}
			case events&unix.POLLERR == 0:
				return events&(unix.POLLHUP|unix.POLLNVAL) != 0
			}
		}
	}
	// The kernel reports an error on a listener when a signal interrupts the poll. Go's
	// poller then refuses to wait until the next event, which may be the one that it just lost.
	for raw.Read(isFinished) != nil && !isFinished(uintptr(listener)) {
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

func ioctl(fd, request uintptr, argument unsafe.Pointer) unix.Errno {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(argument)); errno != unix.EINTR {
			return errno
		}
	}
}

// pollable takes over a descriptor, so that a goroutine can wait on it without holding a thread.
func pollable(fd int, name string) (*os.File, syscall.RawConn, error) {
	err := unix.SetNonblock(fd, true)
	file := os.NewFile(uintptr(fd), name)
	raw, rawErr := file.SyscallConn()
	if err = errors.Join(err, rawErr); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, raw, nil
}

func pendingEvents(fd uintptr) int16 { return poll(fd, unix.POLLIN, 0) }

func poll(fd uintptr, events int16, timeout time.Duration) int16 {
	polled := []unix.PollFd{{Fd: int32(fd), Events: events}}
	for {
		if _, err := unix.Poll(polled, int(timeout.Milliseconds())); !errors.Is(err, unix.EINTR) {
			return polled[0].Revents
		}
	}
}
