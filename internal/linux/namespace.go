// Package linux wraps the system calls that several parts of the project make in the same way.
package linux

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// ThreadNetwork names the calling thread's network namespace.
const ThreadNetwork = "/proc/thread-self/ns/net"

// InMounts runs a function on a thread that has the root and the mounts of a namespace, as do the commands that it
// starts. The function must stay on its goroutine. The thread ends afterwards.
func InMounts(namespace *os.File, function func() error) error {
	return onThread(func() error {
		// A thread that shares its root folder with others may not change namespace.
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			return os.NewSyscallError("unshare", err)
		}
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNS); err != nil {
			return fmt.Errorf("enter the mounts of %s: %w", namespace.Name(), err)
		}
		return function()
	})
}

// InNamespaces runs a function on a thread that has entered a namespace, or for a pidfd those of the given kinds.
// The thread ends afterwards.
func InNamespaces(file *os.File, kinds int, function func() error) error {
	return onThread(func() error {
		if err := unix.Setns(int(file.Fd()), kinds); err != nil {
			return fmt.Errorf("enter the namespace of %s: %w", file.Name(), err)
		}
		return function()
	})
}

// InNewMounts is InMounts for a copy of our own mounts, which shares no change with them and ends with the thread.
func InNewMounts(function func() error) error {
	return onThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return os.NewSyscallError("unshare", err)
		}
		if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
			return fmt.Errorf("make a copy of the mounts private: %w", err)
		}
		return function()
	})
}

// InNetwork runs a function on a thread that is in a network namespace. What it opens or starts stays there.
func InNetwork(namespace *os.File, function func() error) error {
	return inNetwork(func() error { return setNetwork(namespace) }, function)
}

// InNewNetwork is InNetwork for a namespace that it makes.
func InNewNetwork(function func() error) error {
	return inNetwork(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, function)
}

// inNetwork brings the thread back and keeps it, since a child's parent-death signal comes when its thread ends.
func inNetwork(enter, function func() error) error {
	return onThread(func() error {
		own, err := os.Open(ThreadNetwork)
		if err != nil {
			return err
		}
		defer own.Close()
		err = enter()
		if err == nil {
			err = function()
		}
		if returnErr := setNetwork(own); returnErr != nil {
			return errors.Join(err, returnErr)
		}
		runtime.UnlockOSThread()
		return err
	})
}

func setNetwork(namespace *os.File) error {
	return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
}

// onThread runs a function on a locked thread, which ends unless the function unlocks it.
// That is never the main thread, which cannot end, and which /proc/self goes by.
func onThread(function func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			done <- function()
			return
		}
		defer runtime.UnlockOSThread()
		done <- onThread(function)
	}()
	return <-done
}
