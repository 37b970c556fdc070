// Package launcher starts commands in a container for a fraction of what libcontainer's exec costs.
// The container's first process is our own program, which launcher.c turns into a loop that forks and executes.
//
// A command is a header and then the program, its arguments and its variables, each ended by a NUL, with the
// command's files attached. A message without files interrupts the command. The launcher replies once when
// it is ready, and once for each command.
package launcher

// #include "launcher.h"
import "C"

import (
	"encoding/binary"
	"fmt"
	"hardened/internal/fdpass"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Args are those of a first process that is the launcher.
func Args() []string { return []string{"/proc/self/exe", C.LAUNCH_COMMAND} }

// Command is a command to start.
type Command struct {
	// Program is looked up in the PATH of Env, if it has no slash.
	Program   string
	Args, Env []string
	// Stack is how far its stack may grow, in bytes.
	Stack int64
}

// Reply is how a command ended.
type Reply struct {
	Status syscall.WaitStatus
	// Failure is why it could not be started, and otherwise zero.
	Failure syscall.Errno
}

// Conn leads to a launcher, which ends when it is closed.
type Conn struct {
	socket *net.UnixConn
	// Replies is closed, and Ended with it, once the launcher has ended.
	Replies chan Reply
	Ended   chan struct{}
}

// NewConn also returns the launcher's stdin, which the caller closes.
func NewConn() (*Conn, *os.File, error) {
	socket, theirs, err := fdpass.SocketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, nil, err
	}
	c := &Conn{socket: socket, Replies: make(chan Reply, 1), Ended: make(chan struct{})}
	go c.listen()
	return c, theirs, nil
}

func (c *Conn) listen() {
	defer close(c.Replies)
	defer close(c.Ended)
	var reply struct{ Status, Error int32 }
	for binary.Read(c.socket, binary.NativeEndian, &reply) == nil {
		c.Replies <- Reply{syscall.WaitStatus(reply.Status), syscall.Errno(reply.Error)}
	}
}

// Encode returns the command as the launcher reads it, and is all that checks it.
func (c Command) Encode() ([]byte, error) {
	words := slices.Concat([]string{c.Program}, c.Args, c.Env)
	text := strings.Join(words, "\x00") + "\x00"
	switch {
	case strings.Count(text, "\x00") != len(words):
		return nil, fmt.Errorf("a NUL in an argument or a variable: %w", unix.EINVAL)
	case len(text) > C.MAX_TEXT || len(words) > C.MAX_WORDS:
		return nil, fmt.Errorf("more than %d arguments and variables, or %d bytes of them: %w",
			C.MAX_WORDS, C.MAX_TEXT, unix.E2BIG)
	}
	header := binary.NativeEndian.AppendUint64(nil, uint64(c.Stack))
	header = binary.NativeEndian.AppendUint32(header, uint32(len(c.Args)))
	header = binary.NativeEndian.AppendUint32(header, uint32(len(c.Env)))
	return append(header, text...), nil
}

// Send starts an encoded command, with its stdio and under at most two Landlock rulesets.
// The last command must have had its reply.
func (c *Conn) Send(command []byte, stdio [3]*os.File, rulesets []*os.File) error {
	return fdpass.Send(c.socket, command, slices.Concat(stdio[:], rulesets)...)
}

// Interrupt kills the command, if it is still running, and all that it started.
func (c *Conn) Interrupt() { _, _ = c.socket.Write([]byte{0}) }

// Close ends the launcher, and with it every process of its container.
func (c *Conn) Close() { _ = c.socket.Close() }
