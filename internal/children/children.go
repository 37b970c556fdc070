// Package children waits for the children of a shim or a holder one by one.
// A reaper of all would take those that libcontainer waits for.
package children

import (
	"errors"
	"fmt"
	"hardened/internal/linux"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// initNamePrefix begins the name that the kernel shows for libcontainer's init, and for nsenter's processes before it.
const initNamePrefix = "runc:["

// Set is the processes that a program has put into containers.
type Set struct {
	// starting is shared by those who start one, and held alone to look for strays.
	starting sync.RWMutex
	known    sync.Map // of *Child, by pid
}

// Child is one of a Set.
type Child struct {
	PID   int
	set   *Set
	pidfd *os.File
	raw   syscall.RawConn
	// reaping keeps the id from being freed while it is used.
	reaping sync.Mutex
}

// Start adopts the child that a function starts.
func (s *Set) Start(start func() (pid int, err error)) (_ *Child, err error) {
	s.starting.RLock()
	defer func() {
		s.starting.RUnlock()
		if err != nil {
			go s.endStrays()
		}
	}()
	pid, err := start()
	if err != nil {
		return nil, err
	}
	pidfd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("pidfd_open", err)
	}
	child := &Child{PID: pid, set: s, pidfd: os.NewFile(uintptr(pidfd), "pidfd")}
	if child.raw, err = child.pidfd.SyscallConn(); err != nil {
		return nil, errors.Join(err, child.pidfd.Close())
	}
	s.known.Store(pid, child)
	return child, nil
}

// endStrays reaps what a failed start has left in a container, whose first process could not end before that.
func (s *Set) endStrays() {
	// To queue for the lock would keep every start waiting for the slowest.
	for !s.starting.TryLock() {
		time.Sleep(10 * time.Millisecond)
	}
	defer s.starting.Unlock()
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		content, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(content)) {
			pid, _ := strconv.Atoi(word)
			if _, isKnown := s.known.Load(pid); !isKnown && isFromLibcontainer(pid) {
				_ = unix.Kill(pid, unix.SIGKILL)
				go func() { _, _ = unix.Wait4(pid, nil, 0, nil) }()
			}
		}
	}
}

// isFromLibcontainer tells a container's process, or one of the stages that lead to it,
// from a logger, a hook or the monitor.
func isFromLibcontainer(pid int) bool {
	ours, _ := os.Readlink("/proc/self/ns/pid")
	theirs, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/pid", pid))
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	return err == nil && theirs != ours || strings.HasPrefix(string(name), initNamePrefix)
}

// Wait reaps the child, and returns its exit code as a shell gives it. It holds no thread meanwhile.
func (c *Child) Wait() int {
	status := c.WaitStatus()
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// WaitStatus is Wait for a caller that tells a signal from an exit code.
func (c *Child) WaitStatus() unix.WaitStatus {
	defer c.set.known.CompareAndDelete(c.PID, c)
	defer c.pidfd.Close()
	status := unix.WaitStatus(unix.SIGKILL) // if libcontainer has killed and reaped it after a failure
	_ = c.raw.Read(func(fd uintptr) bool {
		// The pidfd makes sure that the id is still this child's.
		var info unix.Siginfo
		err := unix.Waitid(unix.P_PIDFD, int(fd), &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
		if err != nil || info.Signo == 0 {
			return errors.Is(err, unix.ECHILD)
		}
		c.reaping.Lock()
		defer c.reaping.Unlock()
		var reaped unix.WaitStatus
		if pid, _ := unix.Wait4(c.PID, &reaped, unix.WNOHANG, nil); pid == c.PID {
			status = reaped
		}
		return true
	})
	return status
}

// Signal fails with [os.ErrProcessDone] once the child has been reaped.
func (c *Child) Signal(signal syscall.Signal) (err error) {
	if c.raw.Control(func(fd uintptr) { err = unix.PidfdSendSignal(int(fd), signal, nil, 0) }) != nil {
		return os.ErrProcessDone
	}
	return err
}

// SignalGroup is for a child that leads a session. SIGKILL goes to all of that, and any other signal to the child's
// process group. It fails once the child has been reaped.
func (c *Child) SignalGroup(signal syscall.Signal) error {
	c.reaping.Lock()
	defer c.reaping.Unlock()
	if err := c.Signal(0); err != nil {
		return err
	}
	if err := unix.Kill(-c.PID, signal); err != nil || signal != unix.SIGKILL {
		return err
	}
	return linux.KillSession(c.PID)
}
