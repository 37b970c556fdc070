package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// The main thread never ends, so it must not be the one that enters the node.
func init() { runtime.LockOSThread() }

// onNode runs a function, and the commands that it starts, among the node's files. The pod must share the node's pids.
func onNode(function func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		if err := enterNode(); err != nil {
			done <- fmt.Errorf("enter the node's mount namespace: %w", err)
		} else {
			done <- function()
		}
	}()
	return <-done
}

func enterNode() error {
	namespace, err := os.Open("/proc/1/ns/mnt")
	if err != nil {
		return err
	}
	defer namespace.Close()
	// A thread that shares its root folder with others may not change namespace.
	return errors.Join(unix.Unshare(unix.CLONE_FS), unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNS))
}
