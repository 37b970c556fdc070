package holderapi

import (
	"context"
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/linux"
	"hardened/policy"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/wire"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// RunDir has a folder for each sandbox, with its bundle, its holder's socket and its keys.
	RunDir = layout.LastingDir
	// Containers is the runtime's state folder.
	Containers = RunDir + "/containers"
	// InsidePath is where a sandbox has the program hardened-inside.
	InsidePath = layout.InsidePath
)

// A holder's arguments are one of these commands, and its sandbox's id. It inherits a listening socket.
const (
	// CreateCommand has it read a [Job] from its first connection, and answer with a [Reply].
	CreateCommand = "create"
	HoldCommand   = "hold"
	ListenerFD    = 3
)

// ErrEnded is for whoever does not know why.
var ErrEnded = errkind.Ended.Errorf("the sandbox has ended")

// Job describes a sandbox's container.
type Job struct {
	ID         string `json:"id"`
	Owner      string `json:"owner"`
	ConfigFile string `json:"config_file"`
	Profile    string `json:"profile"`
	// Root is mounted and writable.
	Root string `json:"root"`
	// Cgroup is as a spec's cgroupsPath.
	Cgroup string `json:"cgroup"`
	// Env has the variables of every process.
	Env     []string              `json:"env"`
	Request policy.LastingRequest `json:"request"`
}

// Folder returns the path of a sandbox's own folder.
func Folder(id string) string { return filepath.Join(RunDir, id) }

// Lock keeps a sandbox's holder from starting or leaving until the file is closed.
func Lock(id string) (*os.File, error) { return linux.OpenLocked(Folder(id), unix.LOCK_EX) }

// RemoveFolder takes the lock, or a holder that is being started could put its socket in the way.
func RemoveFolder(id string) error {
	if lock, err := Lock(id); err == nil {
		defer lock.Close()
	}
	return os.RemoveAll(Folder(id))
}

func socketOf(id string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: filepath.Join(Folder(id), "holder.sock")}
}

// Create starts a holder, which creates and starts the container. The sandbox's folder must exist.
// A create that has begun is awaited, so that the caller can remove all that it has made.
func Create(ctx context.Context, job Job) error {
	conn, err := connect(ctx, job.ID, CreateCommand)
	if err != nil {
		return err
	}
	defer conn.Close()
	var reply Reply
	if err = wire.Write(conn, job, nil); err == nil {
		_, err = wire.Read(conn, &reply)
	}
	if err != nil {
		return fmt.Errorf("the sandbox's holder did not answer; see %s: %w", layout.HolderLog, err)
	}
	return reply.Failure.Err()
}

// Dial connects to a sandbox's holder, and starts one if there is none.
func Dial(ctx context.Context, id string) (*net.UnixConn, error) {
	return connect(ctx, id, HoldCommand)
}

func connect(ctx context.Context, id, command string) (*net.UnixConn, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	lock, err := Lock(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrEnded
	} else if err != nil {
		return nil, err
	}
	defer lock.Close()
	conn, err := net.DialUnix("unix", nil, socketOf(id))
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ECONNREFUSED):
		return startHolder(id, command)
	case errors.Is(err, unix.EAGAIN):
		return nil, errkind.Busy.Errorf("too many requests wait for the sandbox")
	}
	return conn, err
}

// startHolder makes the socket itself, so nobody has to wait until the holder listens.
func startHolder(id, command string) (*net.UnixConn, error) {
	_ = os.Remove(socketOf(id).Name)
	listener, err := net.ListenUnix("unix", socketOf(id))
	if errors.Is(err, fs.ErrNotExist) { // the folder was removed while we waited for its lock
		return nil, ErrEnded
	} else if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	conn, err := net.DialUnix("unix", nil, socketOf(id))
	if err != nil {
		return nil, err
	}
	if err := launch(listener, id, command); err != nil {
		return nil, errors.Join(fmt.Errorf("start the sandbox's holder: %w", err), conn.Close())
	}
	return conn, nil
}

func launch(listener *net.UnixListener, id, command string) error {
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	// The holder outlives us, so it gets none of our stdio.
	_ = os.MkdirAll(layout.RecordsDir, 0o700) // or the open fails
	log, err := os.OpenFile(layout.HolderLog, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	own, _ := os.Executable()
	program := filepath.Join(filepath.Dir(own), layout.HolderProgram)
	holder := &exec.Cmd{
		Path: program, Args: []string{program, command, id}, Dir: "/", Env: []string{},
		Stderr: log, ExtraFiles: []*os.File{socket}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := holder.Start(); err != nil {
		return err
	}
	go reap(holder)
	return nil
}

// reap holds no thread while it waits.
func reap(holder *exec.Cmd) {
	if fd, err := unix.PidfdOpen(holder.Process.Pid, 0); err == nil {
		pidfd := linux.Pollable(fd, "holder")
		defer pidfd.Close()
		_ = linux.Await(pidfd, unix.POLLIN)
	}
	_ = holder.Wait()
}
