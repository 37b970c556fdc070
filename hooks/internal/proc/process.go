package proc

import (
	"bytes"
	"errors"
	"fmt"
	"hardened/internal/linux"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Process is a container's first process, or one that an exec has put in.
type Process struct {
	// PID is in the monitor's pid namespace.
	PID int

	pidfd  *os.File
	stderr *os.File // nil if the process has none
}

// NewProcess takes over a pidfd. It also takes a copy of the process's stderr: until Close,
// the engine sees no end of output, so a kill notice cannot come too late.
func NewProcess(pidfd int) (*Process, error) {
	process := &Process{pidfd: linux.Pollable(pidfd, "pidfd")}
	pid, err := readNumber(fmt.Sprintf("/proc/self/fdinfo/%d", pidfd), "Pid:")
	if err == nil && pid <= 0 {
		err = errors.New("it has ended, or is outside the monitor's pid namespace")
	}
	if err != nil {
		process.Close()
		return nil, fmt.Errorf("find the container's process: %w", err)
	}
	process.PID = int(pid)
	if stderr, err := unix.PidfdGetfd(pidfd, unix.Stderr, 0); err == nil {
		process.stderr = os.NewFile(uintptr(stderr), "stderr")
	}
	return process, nil
}

// OpenProcess is for a process that is known to be alive.
func OpenProcess(pid int) (*Process, error) {
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, os.NewSyscallError("pidfd_open", err)
	}
	return NewProcess(pidfd)
}

// Files returns the pidfd and the stderr, which may be nil.
func (p *Process) Files() []*os.File { return []*os.File{p.pidfd, p.stderr} }

// AdoptProcess takes over the descriptors of [Process.Files]. The process may have ended.
func AdoptProcess(pid int, fds []int) *Process {
	process := &Process{PID: pid, pidfd: linux.Pollable(fds[0], "pidfd")}
	if len(fds) > 1 {
		process.stderr = os.NewFile(uintptr(fds[1]), "stderr")
	}
	return process
}

// HasEnded does not wait.
func (p *Process) HasEnded() bool { return linux.IsReadable(p.pidfd) }

// SetStderr takes over a file as the place for a kill notice, for a process whose own stderr leads to a relay.
func (p *Process) SetStderr(stderr *os.File) {
	_ = p.stderr.Close()
	p.stderr = stderr
}

// Wait returns once the process has ended, and with it every process of a pid namespace of its own.
func (p *Process) Wait() error { return linux.Await(p.pidfd, unix.POLLIN) }

// Kill returns once the process has ended.
func (p *Process) Kill() error {
	err := linux.Control(p.pidfd, func(fd int) error { return unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0) })
	if err != nil {
		return err
	}
	return p.Wait()
}

// WriteStderr writes a line to the container's stderr, unless nobody is reading it.
func (p *Process) WriteStderr(line string) {
	written := make(chan struct{})
	go func() {
		defer close(written)
		// The file's blocking mode is shared with the container, and so not ours to set.
		_ = linux.Control(p.stderr, func(fd int) (err error) {
			if linux.Poll(fd, unix.POLLOUT, time.Second) == unix.POLLOUT {
				_, err = unix.Write(fd, []byte(line+"\n"))
			}
			return err
		})
	}()
	select {
	case <-written:
	case <-time.After(2 * time.Second):
	}
}

// Close lets go of the process and of its stderr.
func (p *Process) Close() {
	_ = p.pidfd.Close()
	go func() { _ = p.stderr.Close() }() // it may have to wait for a stuck WriteStderr
}

// Status reads a number from a thread's status in /proc.
func Status(thread int, field string) (int64, error) {
	return readNumber(fmt.Sprintf("/proc/%d/status", thread), field+":")
}

// HasExeced reports whether a process has run a program since it was forked, or has ended.
func HasExeced(pid int) bool {
	const flagsField, forkedWithoutExec = 6, 0x40 // counted from the end of the name; PF_FORKNOEXEC
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= flagsField {
		return true
	}
	flags, _ := strconv.ParseUint(string(fields[flagsField]), 10, 32)
	return flags&forkedWithoutExec == 0
}
