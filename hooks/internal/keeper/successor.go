package keeper

import (
	"context"
	"errors"
	"fmt"
	"hardened/internal/fdpass"
	"hardened/internal/layout"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"golang.org/x/sys/unix"
)

// SuccessorCommand is the argument with which a monitor starts its own program as a new keeper. That calls [Succeed].
const SuccessorCommand = "keeper"

// ReplaceKeeper starts a new keeper in the place of a lost one, and gives it every item.
// The caller must then hand over, since only a parent can tell how a monitor ends.
func (s *Store) ReplaceKeeper() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// One that has only stopped reading would take our end for its cue to start a monitor, with items that are stale.
	if os.Getppid() == s.keeperPID {
		_ = syscall.Kill(s.keeperPID, syscall.SIGKILL)
	}
	conn, theirs, err := fdpass.SocketPair(syscall.SOCK_STREAM)
	if err != nil {
		return err
	}
	successor := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{layout.MonitorProgram, SuccessorCommand},
		Stderr: os.Stderr, ExtraFiles: []*os.File{theirs, s.lock},
	}
	err = successor.Start()
	_ = theirs.Close()
	if err != nil {
		return errors.Join(err, conn.Close())
	}
	if err := s.sendCopies(conn); err != nil {
		return errors.Join(err, successor.Process.Kill(), successor.Wait(), conn.Close())
	}
	_ = s.conn.Close()
	s.conn = conn
	s.isLost = false
	return nil
}

// sendCopies returns once the new keeper has every item.
func (s *Store) sendCopies(conn *net.UnixConn) error {
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	if err := s.copies.send(conn, "the keeper is gone, so the monitor handed over to a new one"); err != nil {
		return err
	}
	_, err := receive(conn)
	return err
}

// Succeed is [Run] for a keeper that a monitor has started. It starts the next monitor when that one has ended.
func Succeed(ctx context.Context) error {
	conn, err := fdpass.UnixConn(connFD)
	if err != nil {
		return errors.New(SuccessorCommand + " is for the monitor's own use")
	}
	unix.CloseOnExec(lockFD)
	k := &keeper{lock: os.NewFile(lockFD, "lock"), hasServed: true}
	return k.run(func() (err error) {
		var cause string
		k.items, cause, err = receiveItems(conn)
		if err != nil {
			return fmt.Errorf("take over from the monitor: %w", err)
		}
		// Under systemd the keeper is the unit's main process.
		_, _ = daemon.SdNotify(false, fmt.Sprint("MAINPID=", os.Getpid()))
		_ = message{verb: ready}.send(conn)
		k.listen(conn, &life{hasServed: true}, nil)
		_ = conn.Close()
		return k.keep(ctx, cause)
	})
}
