// Package watch holds the monitor's handles on a container: its seccomp listeners, its init and its cgroup.
package watch

import (
	"errors"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"
)

// notification and response are the kernel's seccomp_notif and seccomp_notif_resp.
type (
	notification struct {
		id     uint64
		_      [2]uint32 // pid, flags
		number int32
		_      uint32    // ABI: the early filter lets only the native one this far
		_      [7]uint64 // instruction pointer, arguments
	}
	response struct {
		id    uint64
		_     int64
		errno int32
		_     uint32
	}
)

// NewThrottle returns the pace at which one container's watched calls are answered.
// Beyond it the callers wait, so that a flood costs its sender and not the monitor.
func NewThrottle() *rate.Limiter { return rate.NewLimiter(1000, 1000) }

// DenyCalls answers each call that a seccomp listener reports with EPERM, after passing its number
// to seen. It returns, closing the listener, once no process is left under the filter.
func DenyCalls(listener int, throttle *rate.Limiter, seen func(number int)) error {
	file, raw, err := pollable(listener, "seccomp listener")
	if err != nil {
		return err
	}
	defer file.Close()
	isFinished := func(fd uintptr) bool {
		for {
			switch events := pendingEvents(fd); {
			case events&unix.POLLIN != 0:
				denyOne(fd, seen)
				time.Sleep(throttle.Reserve().Delay())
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

func denyOne(fd uintptr, seen func(int)) {
	var call notification
	if ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)) != 0 {
		return // a signal has withdrawn it
	}
	seen(int(call.number))
	answer := response{id: call.id, errno: -int32(unix.EPERM)}
	_ = ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer)) // fails only if the caller is gone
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
