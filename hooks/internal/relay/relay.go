// Package relay carries a container's stdout and stderr to its engine, in an unprivileged
// process that counts and filters them. Only a profile that limits or filters output has one.
package relay

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hardened/hooks/internal/jail"
	"hardened/internal/fdpass"
	"hardened/internal/linux"
	"hardened/internal/undo"
	"hardened/policy"
	"net"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// memory is the limit on a relay's process.
const memory = 128 << 20

// Command is the argument with which the monitor's program calls [Run].
const Command = "relay"

const (
	connFD      = 3
	counterFD   = 4
	counterSize = 8
	// drainTimeout is how long an engine that has stopped reading can hold back a verdict.
	drainTimeout = 5 * time.Second
)

type config struct {
	Budget int64
	Output policy.Output
}

// Container is what a relay needs of its container.
type Container struct {
	ID, Token string
	// Budget is in bytes, and zero if there is none.
	Budget int64
	Output policy.Output
	// Overran is called when the budget has run out, and Failed if the relay ends before [Relay.Drain].
	Overran func()
	Failed  func(error)
}

// Relay is the monitor's handle on one.
type Relay struct {
	conn    *net.UnixConn
	counter *os.File
	ended   chan struct{}

	isDraining atomic.Bool
}

// Start starts a relay that has no streams yet.
func Start(c Container) (_ *Relay, err error) {
	var acquired undo.Stack
	defer acquired.RunIfFailed(&err)
	counter, err := linux.MemoryFile("printed")
	if err != nil {
		return nil, err
	}
	r := &Relay{counter: counter, ended: make(chan struct{})}
	acquired.PushClose(counter)
	var theirs *os.File
	r.conn, theirs, err = fdpass.SocketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	acquired.PushClose(r.conn)

	cmd := exec.Command("/proc/self/exe", Command, c.ID)
	input, err := json.Marshal(config{c.Budget, c.Output})
	err = errors.Join(err, r.counter.Truncate(counterSize), jail.Prepare(cmd, memory))
	if err != nil {
		return nil, err
	}
	cmd.Stdin = bytes.NewReader(input)
	cmd.ExtraFiles = []*os.File{theirs, r.counter}
	cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWNET
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	cgroup := &jail.Cgroup{Name: c.Token + "-" + Command, Memory: memory}
	if err := cgroup.Admit(cmd.Process.Pid); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		cgroup.Remove()
		return nil, err
	}
	go r.follow(c, func() error {
		defer cgroup.Remove()
		return cmd.Wait()
	})
	return r, nil
}

// Files returns what another monitor needs to adopt the relay.
func (r *Relay) Files() []syscall.Conn { return []syscall.Conn{r.conn, r.counter} }

// Adopt takes over the descriptors of [Relay.Files].
func Adopt(c Container, fds []int) (*Relay, error) {
	conn, err := fdpass.UnixConn(fds[0])
	if err != nil {
		return nil, err
	}
	r := &Relay{conn: conn, counter: os.NewFile(uintptr(fds[1]), "printed"), ended: make(chan struct{})}
	go r.follow(c, func() error {
		if r.isDraining.Load() {
			return nil
		}
		return errors.New("it was not asked to")
	})
	return r, nil
}

// follow takes the end of the connection for the end of the relay.
func (r *Relay) follow(c Container, howItEnded func() error) {
	for {
		if count, _ := r.conn.Read(make([]byte, 1)); count == 0 {
			break
		}
		c.Overran()
	}
	close(r.ended)
	_ = r.conn.Close()
	if err := howItEnded(); err != nil {
		c.Failed(err)
	}
}

// Carry adds a stream. The caller still closes its own copies of the files.
func (r *Relay) Carry(from, to *os.File) error { return fdpass.Send(r.conn, []byte{0}, from, to) }

// Printed returns how many bytes the container has written.
func (r *Relay) Printed() int64 {
	var count [counterSize]byte
	_, _ = r.counter.ReadAt(count[:], 0)
	return int64(binary.NativeEndian.Uint64(count[:]))
}

// Drain is for when the container's processes have ended. It waits for the last of their output.
func (r *Relay) Drain() {
	r.hangUp()
	select {
	case <-r.ended:
	case <-time.After(drainTimeout):
	}
}

func (r *Relay) hangUp() {
	r.isDraining.Store(true)
	_ = r.conn.CloseWrite()
}

// Close lets go of the count. The relay ends by itself, once its streams have.
func (r *Relay) Close() {
	r.hangUp()
	_ = r.counter.Close()
}
