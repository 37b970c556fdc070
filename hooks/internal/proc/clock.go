package proc

import (
	"time"

	"golang.org/x/sys/unix"
)

// Now reads the clock that the BPF programs read.
// It never jumps, and means the same to every monitor until the node restarts.
func Now() time.Duration { return readClock(unix.CLOCK_MONOTONIC) }

// ThreadTime returns the CPU time that the calling thread has used.
func ThreadTime() time.Duration { return readClock(unix.CLOCK_THREAD_CPUTIME_ID) }

func readClock(id int32) time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(id, &t)
	return time.Duration(t.Nano())
}
