// Package stdio connects a container's process to the runtime's caller.
package stdio

import (
	"errors"
	"hardened/internal/undo"
	"io"
	"net"
	"os"
	"sync"

	"github.com/opencontainers/runc/libcontainer"
)

// Options say how a process is to be connected.
type Options struct {
	Terminal bool
	// Detach means that the runtime will not stay to relay anything.
	Detach bool
	// ConsoleSocket receives the terminal of a detached process, and PidfdSocket a pidfd of any.
	ConsoleSocket, PidfdSocket string
	// Files, if set, take the place of the runtime's own stdio, and a terminal is kept for [Connection.TakeTerminal].
	Files *[3]*os.File
}

// Check rejects options that contradict each other.
func (o Options) Check() error {
	switch handsOver := o.Terminal && o.Detach && o.Files == nil; {
	case handsOver && o.ConsoleSocket == "":
		return errors.New("cannot allocate tty if hardened will detach without setting console socket")
	case !handsOver && o.ConsoleSocket != "":
		return errors.New("cannot use console socket if hardened will not detach or allocate tty")
	}
	return nil
}

// Inherited returns the caller's own files that the process would get as its descriptors 0 to 2,
// or nil for each that it would not.
func (o Options) Inherited() []*os.File {
	switch {
	case !o.Detach || o.Terminal:
		return make([]*os.File, 3)
	case o.Files != nil:
		return o.Files[:]
	}
	return []*os.File{os.Stdin, os.Stdout, os.Stderr}
}

// Connection is the runtime's side of a process's stdio.
type Connection struct {
	childEnds undo.Stack
	ownEnds   undo.Stack
	output    sync.WaitGroup
	terminal  *terminal
	// masterSocket is where init sends the master of its terminal, unless that goes to another program.
	masterSocket *net.UnixConn
}

// Connect attaches files to a process that has not started.
// Pipes are given to the container's root, uid and gid on the host.
func Connect(process *libcontainer.Process, options Options, uid, gid int) (_ *Connection, err error) {
	c := &Connection{}
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	if options.PidfdSocket != "" {
		if process.PidfdSocket, err = c.dial(options.PidfdSocket); err != nil {
			return nil, err
		}
	}
	switch {
	case options.Files != nil && options.Terminal:
		err = c.awaitMaster(process)
	case options.Files != nil:
		process.Stdin, process.Stdout, process.Stderr = options.Files[0], options.Files[1], options.Files[2]
		err = givePipes(options.Files[:], uid, gid)
	case options.Terminal && options.Detach:
		process.ConsoleSocket, err = c.dial(options.ConsoleSocket)
	case options.Terminal:
		err = c.prepareTerminal(process)
	case options.Detach:
		process.Stdin, process.Stdout, process.Stderr = os.Stdin, os.Stdout, os.Stderr
		if uid != 0 { // an engine that knows of no user namespace has left them to the node's root
			err = givePipes(options.Inherited(), uid, gid)
		}
	default:
		err = c.relayPipes(process, uid, gid)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// givePipes lets the container's root open its stdio again, as /dev/stdout.
func givePipes(files []*os.File, uid, gid int) (err error) {
	for _, file := range files {
		if info, _ := file.Stat(); info != nil && info.Mode().Type() == os.ModeNamedPipe {
			err = errors.Join(err, file.Chown(uid, gid))
		}
	}
	return err
}

func (c *Connection) dial(path string) (*os.File, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	file, err := conn.File()
	if err == nil {
		c.childEnds.PushClose(file)
	}
	return file, err
}

// relayPipes keeps the caller's own files, which may be a terminal, out of the container.
func (c *Connection) relayPipes(process *libcontainer.Process, uid, gid int) error {
	pipes, err := process.InitializeIO(uid, gid)
	if err != nil {
		return err
	}
	c.childEnds.PushClose(process.Stdin.(io.Closer), process.Stdout.(io.Closer), process.Stderr.(io.Closer))
	c.ownEnds.PushClose(pipes.Stdin)
	go func() {
		_, _ = io.Copy(pipes.Stdin, os.Stdin)
		_ = pipes.Stdin.Close()
	}()
	for to, from := range map[*os.File]io.ReadCloser{os.Stdout: pipes.Stdout, os.Stderr: pipes.Stderr} {
		c.output.Go(func() {
			_, _ = io.Copy(to, from)
			_ = from.Close()
		})
	}
	return nil
}

// Started is called once the process has its files.
func (c *Connection) Started() error {
	c.childEnds.Run()
	if c.terminal == nil {
		return nil
	}
	return c.relayTerminal()
}

// Close waits for the rest of the output, and restores the caller's terminal.
func (c *Connection) Close() {
	c.childEnds.Run()
	if c.terminal != nil {
		c.terminal.finish()
	}
	c.output.Wait()
	c.ownEnds.Run()
}
