// Package proc holds the monitor's handles on a container: its seccomp listeners, its processes and its cgroups.
package proc

import (
	"context"
	"errors"
	"hardened/internal/linux"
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

const notificationSize = int(unsafe.Sizeof(notification{}))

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

// Listener is a seccomp listener.
type Listener struct {
	FD int
	// Memory is a file into which the kernel writes each notification. One that was received is not delivered
	// again, so whoever takes the listener over finds there the call that may still be waiting.
	Memory int
}

// NewListener takes over a descriptor.
func NewListener(fd int) (Listener, error) {
	memory, err := linux.Memfd("notification", 0)
	if err != nil {
		return Listener{}, errors.Join(err, unix.Close(fd))
	}
	l := Listener{fd, memory}
	if err := unix.Ftruncate(memory, int64(notificationSize)); err != nil {
		l.Close()
		return Listener{}, err
	}
	return l, nil
}

// Close is for a listener that will not be served.
func (l Listener) Close() {
	_ = unix.Close(l.FD)
	_ = unix.Close(l.Memory)
}

// Serve passes each call to answer, one at a time.
// It returns, closing the listener, once no process is left under the filter.
func (l Listener) Serve(answer func(Call)) error { return l.serve(context.Background(), answer) }

// ServeMeanwhile passes each call to answer until stop is called. Once that returns, each call has either had its
// answer or waits for Serve.
func (l Listener) ServeMeanwhile(answer func(Call)) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() {
		own, err := l.duplicate()
		if err == nil {
			err = own.serve(ctx, answer)
		}
		result <- err
	}()
	return func() error {
		cancel()
		return <-result
	}
}

func (l Listener) duplicate() (Listener, error) {
	fd, err := unix.FcntlInt(uintptr(l.FD), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return Listener{}, err
	}
	memory, err := unix.FcntlInt(uintptr(l.Memory), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return Listener{}, errors.Join(err, unix.Close(fd))
	}
	return Listener{fd, memory}, nil
}

func (l Listener) serve(ctx context.Context, answer func(Call)) error {
	shared, err := unix.Mmap(l.Memory, 0, notificationSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		l.Close()
		return err
	}
	defer func() { _ = unix.Munmap(shared) }()
	_ = unix.Close(l.Memory)
	file := linux.Pollable(l.FD, "seccomp listener")
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })()
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	n := (*notification)(unsafe.Pointer(&shared[0]))
	received := func() Call {
		return Call{Thread: int(n.thread), Number: int(n.number), Args: n.args, listener: uintptr(l.FD), id: n.id}
	}
	if n.thread != 0 && received().IsWaiting() {
		answer(received())
	}
	isFinished := func(fd uintptr) bool {
		for {
			switch events := linux.Poll(l.FD, unix.POLLIN, 0); {
			case events&unix.POLLIN != 0:
				*n = notification{}
				if ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(n)) == 0 { // else a signal has withdrawn it
					answer(received())
				}
			case events&unix.POLLERR == 0:
				return events&(unix.POLLHUP|unix.POLLNVAL) != 0
			}
		}
	}
	// The kernel reports an error on a listener when a signal interrupts the poll. Go's
	// poller then refuses to wait until the next event, which may be the one that it just lost.
	for raw.Read(isFinished) != nil && ctx.Err() == nil && !isFinished(uintptr(l.FD)) {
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
