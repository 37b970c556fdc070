package streams

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// terminal is a master whose output ends with its process, and neither sooner nor later:
// the process may close the other side and open it again, and a descendant may keep it open.
type terminal struct {
	master     *os.File
	isFinished atomic.Bool
}

func (t *terminal) Read(buffer []byte) (count int, err error) {
	raw, err := t.master.SyscallConn()
	if err != nil {
		return 0, err
	}
	read := func(fd uintptr) bool {
		isFinished := t.isFinished.Load()
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			count, err = unix.Read(int(fd), buffer)
		}
		return count > 0 || isFinished
	}
	// Once finish has set its deadline, only Control gets to the descriptor.
	if raw.Read(read) != nil && raw.Control(func(fd uintptr) { read(fd) }) != nil || count <= 0 {
		return 0, io.EOF
	}
	return count, nil
}

func (t *terminal) finish() {
	t.isFinished.Store(true)
	_ = t.master.SetReadDeadline(time.Now())
}
