package rig

import (
	"hardened/internal/layout"

	"golang.org/x/sys/unix"
)

// MonitorPID returns the id of the process that listens on the private host's monitor socket, or 0.
func MonitorPID() int {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(socket)
	if unix.Connect(socket, &unix.SockaddrUnix{Name: layout.MonitorSocket}) != nil {
		return 0
	}
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0
	}
	return int(peer.Pid)
}
