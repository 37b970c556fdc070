package tcprelay

import (
	"errors"
	"io"
	"math"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// pump copies until an error, which is io.EOF at the end. It has the kernel splice a stream only while it is busy,
// since that takes a pipe, and a user's pipes are limited.
func pump(to *end, from *net.TCPConn) error {
	for buffer := make([]byte, 8<<10); ; {
		size, err := from.Read(buffer)
		if size > 0 {
			_, err = to.Write(buffer[:size])
		}
		if err == nil && size == len(buffer) {
			err = to.write(func() error { return burst(to.conn, from) })
		}
		if err != nil {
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

func burst(to, from *net.TCPConn) error {
	for isBatching := false; ; isBatching = true {
		_ = from.SetReadDeadline(time.Now().Add(span))
		moved, err := io.CopyN(to, from, math.MaxInt64)
		switch {
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return errors.Join(err, from.SetReadDeadline(time.Time{}))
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
func wakeAt(conn *net.TCPConn, bytes int) error {
	return SetOption(conn, unix.SOL_SOCKET, unix.SO_RCVLOWAT, bytes)
}
