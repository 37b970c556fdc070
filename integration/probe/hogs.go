package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const mebibyte = 1 << 20

// sleep MILLISECONDS does nothing for so long.
func sleep(args []string) error {
	time.Sleep(time.Duration(number(args[0])) * time.Millisecond)
	return nil
}

// hold MIB MILLISECONDS keeps that much memory for so long.
func hold(args []string) error { return errors.Join(allocate(args), sleep(args[1:])) }

// flood MIB prints that much, in lines.
func flood(args []string) error {
	chunk := bytes.Repeat(append(bytes.Repeat([]byte("flood. "), 146), "!\n"...), 64)
	for range number(args[0]) * mebibyte / len(chunk) {
		if _, err := os.Stdout.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}

// fill HOW FILE MIB takes that much space: by a buffered or a direct write, by fallocate, or by its older ioctl.
func fill(args []string) error {
	how, size, flags := args[0], number(args[2])*mebibyte, unix.O_WRONLY|unix.O_CREAT
	if how == "direct" {
		flags |= unix.O_DIRECT
	}
	file, err := unix.Open(args[1], flags, 0o644)
	switch {
	case err != nil:
		return err
	case how == "fallocate":
		return unix.Fallocate(file, 0, 0, int64(size))
	case how == "ioctl":
		const reserveSpace = 0x4030582a
		span := [6]int64{2: int64(size)}
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(file), reserveSpace, uintptr(unsafe.Pointer(&span))); errno != 0 {
			return errno
		}
		return nil
	}
	block, err := unix.Mmap(-1, 0, mebibyte, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	for written := 0; err == nil && written < size; written += mebibyte {
		_, err = unix.Write(file, block)
	}
	return err
}

// breed COUNT [THREADS] makes that many children from each thread, and prints how many it got. They last for a minute.
func breed(args []string) error {
	threads, made := number(append(args, "1")[1]), make(chan int)
	var failure atomic.Uintptr
	for range threads {
		go func() {
			runtime.LockOSThread()
			count, minute := 0, unix.Timespec{Sec: 60}
			for ; count < number(args[0]); count++ {
				// Go's signals stay out of the child, which cannot run a handler.
				all := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}
				_ = unix.PthreadSigmask(unix.SIG_BLOCK, &all, nil)
				pid, _, errno := unix.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
				if errno != 0 {
					failure.Store(uintptr(errno))
					break
				} else if pid == 0 {
					_, _, _ = unix.RawSyscall(unix.SYS_CLOSE_RANGE, 0, 2, 0)
					_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&minute)), 0, 0)
					_, _, _ = unix.RawSyscall(unix.SYS_EXIT_GROUP, 0, 0, 0)
				}
			}
			made <- count
		}()
	}
	total := 0
	for range threads {
		total += <-made
	}
	if fmt.Print(total, " "); failure.Load() != 0 {
		return unix.Errno(failure.Load())
	}
	return nil
}

// crash reads memory that it may not, as a program without Go's handler would.
func crash([]string) error {
	var byDefault [4]uint64
	if _, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGSEGV), uintptr(unsafe.Pointer(&byDefault)), 0, 8, 0, 0); errno != 0 {
		return errno
	}
	page, err := unix.Mmap(-1, 0, 1, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err == nil {
		fmt.Println(page[0])
	}
	return err
}
