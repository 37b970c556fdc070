package process

import (
	"context"
	"errors"
	"hardened/internal/linux"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// These are how long an exit waits in all for more output, if another process keeps that open.
	plainGrace = 50 * time.Millisecond
	relayGrace = time.Second
	// inTransit is more than a terminal or a relay holds.
	inTransit = 256 << 10
)

// output is our end of a pipe or a terminal.
type output struct {
	file   *os.File
	ended  context.Context
	grace  time.Duration
	buffer []byte
}

// newOutput needs the file's deadline for reads to be set to the past, before ended is done.
func newOutput(ended context.Context, file *os.File, hasRelay bool) *output {
	o := &output{file: file, ended: ended, grace: plainGrace, buffer: make([]byte, 32<<10)}
	if hasRelay {
		o.grace = relayGrace
	}
	return o
}

// copyOwn passes on all that the process wrote. It returns soon after the process's end, whatever a daemon does.
func (o *output) copyOwn(pass func([]byte)) {
	for o.ended.Err() == nil {
		switch count, err := o.read(); {
		case count > 0:
			pass(o.buffer[:count])
		case errors.Is(err, os.ErrDeadlineExceeded):
			<-o.ended.Done()
		default:
			return
		}
	}
	for left := o.capacity() + inTransit; left > 0; {
		start := time.Now()
		_ = o.file.SetReadDeadline(start.Add(o.grace))
		count, _ := o.read()
		o.grace -= time.Since(start)
		if count == 0 {
			return
		}
		pass(o.buffer[:count])
		left -= count
	}
}

// discardRest keeps a daemon from being blocked, or signalled, for its writes.
func (o *output) discardRest() {
	<-o.ended.Done()
	_ = o.file.SetReadDeadline(time.Time{})
	for count := 1; count > 0; {
		count, _ = o.read()
	}
}

// capacity is zero for a terminal.
func (o *output) capacity() (size int) {
	_ = linux.Control(o.file, func(fd int) (err error) {
		size, err = unix.FcntlInt(uintptr(fd), unix.F_GETPIPE_SZ, 0)
		return err
	})
	return max(size, 0)
}

// read takes what is there, even past the deadline.
func (o *output) read() (count int, err error) {
	raw, err := o.file.SyscallConn()
	if err != nil {
		return 0, err
	}
	try := func(fd uintptr) (isDone bool) {
		hasEnded := o.ended.Err() != nil
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			count, err = unix.Read(int(fd), o.buffer)
		}
		// A terminal gives EIO while nobody has it open, and a process that runs may open it again.
		return !errors.Is(err, unix.EAGAIN) && (!errors.Is(err, unix.EIO) || hasEnded)
	}
	waitErr := raw.Read(try)
	if waitErr != nil {
		_ = raw.Control(func(fd uintptr) { try(fd) })
	}
	switch {
	case count > 0:
		return count, nil
	case waitErr != nil:
		return 0, waitErr
	}
	return 0, io.EOF
}
