// Package fdpass sends and receives open files over Unix sockets.
package fdpass

import (
	"errors"
	"hardened/internal/linux"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// maxFiles is the most that one message carries.
const maxFiles = 64

// Send writes data, with the files attached to its first byte.
func Send(conn *net.UnixConn, data []byte, files ...*os.File) error {
	return withOpen(files, nil, func(fds []int) error { return SendDescriptors(conn, data, fds) })
}

// withOpen holds each file open meanwhile. If another goroutine closed one, its number could come to mean another file.
func withOpen(files []*os.File, fds []int, use func(fds []int) error) error {
	if len(files) == 0 {
		return use(fds)
	}
	return linux.Control(files[0], func(int) error {
		return withOpen(files[1:], append(fds, int(files[0].Fd())), use) // Fd also makes it blocking, for the receiver
	})
}

// SendDescriptors is Send for descriptors that the caller keeps open. It leaves their mode alone.
func SendDescriptors(conn *net.UnixConn, data []byte, fds []int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	sent, _, err := conn.WriteMsgUnix(data, rights, nil)
	if err == nil && sent < len(data) {
		_, err = conn.Write(data[sent:])
	}
	return err
}

// Receive reads once into buffer, and returns the descriptors that came along. They are close-on-exec.
func Receive(conn *net.UnixConn, buffer []byte) (data []byte, fds []int, err error) {
	control := make([]byte, unix.CmsgSpace(4*maxFiles))
	size, controlSize, flags, _, err := conn.ReadMsgUnix(buffer, control)
	if err != nil {
		return nil, nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlSize])
	for _, message := range messages {
		if rights, err := unix.ParseUnixRights(&message); err == nil {
			fds = append(fds, rights...)
		}
	}
	if err == nil && flags&unix.MSG_CTRUNC != 0 {
		err = errors.New("some descriptors of a message were lost")
	}
	if err != nil {
		CloseAll(fds)
		return nil, nil, err
	}
	return buffer[:size], fds, nil
}

// CloseAll closes descriptors that were received and are not wanted.
func CloseAll(fds []int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
