package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// allocate MIB touches that much memory.
func allocate(args []string) error {
	memory, err := unix.Mmap(-1, 0, number(args[0])<<20, unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
	return err
}

// fork COUNT makes that many children. They exit at once, but count as tasks until they are reaped, which they are not.
func fork(args []string) error {
	runtime.LockOSThread()
	for range number(args[0]) {
		pid, _, errno := unix.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
		if errno != 0 {
			// Leave room for the threads that Go may want in order to print.
			for range 8 {
				_, _, _ = unix.RawSyscall6(unix.SYS_WAIT4, ^uintptr(0), 0, 0, 0, 0, 0)
			}
			return errno
		}
		if pid == 0 {
			_, _, _ = unix.RawSyscall(unix.SYS_EXIT_GROUP, 0, 0, 0)
		}
	}
	return nil
}

// open COUNT opens that many descriptors.
func open(args []string) error {
	for range number(args[0]) {
		if _, err := unix.Dup(1); err != nil {
			return err
		}
	}
	return nil
}

// spin THREADS MILLISECONDS keeps threads busy, and prints how many CPUs' worth of time it got.
func spin(args []string) error {
	runtime.GOMAXPROCS(number(args[0]))
	start, before := time.Now(), cpuTime()
	var spinners sync.WaitGroup
	for range number(args[0]) {
		spinners.Go(func() {
			for time.Since(start) < time.Duration(number(args[1]))*time.Millisecond { //nolint:revive // spinning is the point
			}
		})
	}
	spinners.Wait()
	fmt.Printf("%.2f ", (cpuTime()-before).Seconds()/time.Since(start).Seconds())
	return nil
}

func cpuTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t)
	return time.Duration(t.Nano())
}
