package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hardened/internal/syscalls"
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// call NAME|NUMBER [ARGUMENT...] makes a system call. With null pointers for arguments, none that the tests make does anything.
func call(args []string) error {
	which, known := syscalls.Arch(runtime.GOARCH).Number(args[0])
	if !known {
		which = number(args[0])
	}
	var registers [6]uintptr
	for i, arg := range args[1:] {
		registers[i] = uintptr(number(arg))
	}
	times, _ := strconv.Atoi(os.Getenv("TIMES"))
	var errno unix.Errno
	for range max(times, 1) {
		_, _, errno = unix.Syscall6(uintptr(which), registers[0], registers[1], registers[2], registers[3], registers[4], registers[5])
	}
	if errno != 0 {
		return errno
	}
	return nil
}

func mount([]string) error { return unix.Mount("tmpfs", "/tmp", "tmpfs", 0, "") }

// typeIntoTerminal makes the request, with a stray bit in the half of the register that the kernel ignores, but gives it no character.
func typeIntoTerminal([]string) error {
	return call([]string{"ioctl", "0", strconv.Itoa(1<<32 | unix.TIOCSTI)})
}

// survive PROBE... runs another probe as a child, and goes on for a minute whatever becomes of it.
func survive(args []string) error {
	_ = another(args...).Run()
	time.Sleep(time.Minute)
	return nil
}

// race FILE leaves two times in a file of 16 bytes: when a child made a fatal call, and when its parent was last alive.
func race(args []string) error {
	file, err := os.OpenFile(args[0], os.O_RDWR, 0)
	if err != nil {
		return err
	}
	times, err := unix.Mmap(int(file.Fd()), 0, 16, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	stamp := func(slot int) { binary.NativeEndian.PutUint64(times[8*slot:], uint64(time.Now().UnixNano())) }
	if len(args) > 1 {
		stamp(0)
		return call([]string{"init_module"})
	}
	if err := another("race", args[0], "child").Start(); err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < 10*time.Second; {
		stamp(1)
	}
	return errors.New("survived")
}

// latencies prints how many nanoseconds each of so many watched calls takes, at a rate that the monitor does not throttle.
func latencies(args []string) error {
	for range number(args[0]) {
		time.Sleep(2 * time.Millisecond)
		start := time.Now()
		_, _, errno := unix.RawSyscall(unix.SYS_UNSHARE, 0, 0, 0)
		if fmt.Println(time.Since(start).Nanoseconds()); errno != unix.EPERM {
			return errors.New("the call was not denied")
		}
	}
	return nil
}
