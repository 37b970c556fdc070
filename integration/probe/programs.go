package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// start PROGRAM [ARGUMENT...] runs a program as a child.
func start(args []string) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout = os.Stdout
	return cmd.Run()
}

// become PROGRAM [ARGUMENT...] runs a program in the probe's place.
func become(args []string) error { return unix.Exec(args[0], args, os.Environ()) }

// memfd PROGRAM [ARGUMENT...] runs a copy of a program from memory.
func runFromMemory(args []string) error {
	content, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	file, err := unix.MemfdCreate("copy", 0)
	if err != nil {
		if file, err = unix.MemfdCreate("copy", unix.MFD_NOEXEC_SEAL); err != nil {
			return err
		}
	}
	if _, err := unix.Write(file, content); err != nil {
		return err
	}
	return unix.Exec(fmt.Sprint("/proc/self/fd/", file), args, os.Environ())
}

// pose PROGRAM [ARGUMENT...] takes on what marks a workload, with filters that allow everything,
// joins the cgroup whose list of processes is descriptor 3, and runs a program.
func pose(args []string) error {
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	return intrude(args)
}

// intrude PROGRAM [ARGUMENT...] is pose without no_new_privs.
func intrude(args []string) error {
	if err := addFilters(); err != nil {
		return err
	}
	if _, err := unix.Write(3, []byte("0")); err != nil {
		return err
	}
	return become(args)
}

// filtered PROGRAM [ARGUMENT...] runs a program under as many filters as a workload has.
func filtered(args []string) error {
	if err := addFilters(); err != nil {
		return err
	}
	return become(args)
}

func addFilters() error {
	runtime.LockOSThread()
	allowAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	for range 2 {
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&allowAll))); errno != 0 {
			return errno
		}
	}
	return nil
}

// root PROGRAM [ARGUMENT...] does what sudo does, in a copy of the probe that is setuid.
func asRoot(args []string) error {
	if err := errors.Join(unix.Setuid(0), unix.Setgid(0)); err != nil {
		return err
	}
	return become(args)
}
