package main

import (
	"fmt"
	"hardened/internal/linux"
	"os"
)

// onNode runs a function, and the commands that it starts, among the node's files. The pod must share the node's pids.
func onNode(function func() error) error {
	namespace, err := os.Open("/proc/1/ns/mnt")
	if err != nil {
		return fmt.Errorf("enter the node's mount namespace: %w", err)
	}
	defer namespace.Close()
	return linux.InMounts(namespace, function)
}
