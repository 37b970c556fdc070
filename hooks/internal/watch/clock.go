package watch

import (
	"time"

	"golang.org/x/sys/unix"
)

// Now reads the clock that the BPF programs read. It never jumps, and means the same to every monitor until the node restarts.
func Now() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t)
	return time.Duration(t.Nano())
}
