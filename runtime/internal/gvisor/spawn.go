package gvisor

import (
	"errors"
	"fmt"
	"hardened/runtime/internal/seccomp"
	"os"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// Job is what the warden is to run.
type Job struct {
	Process  *specs.Process
	Hostname string
	// Mounts are the plan's, which libcontainer has made by the time that the warden runs.
	Mounts []specs.Mount
	Filter seccomp.Program
	// Reported are the numbers of the calls that gVisor is to report.
	Reported []int
	// Memory is what the workload is told that the machine has, in bytes.
	Memory int64
}

// Host is what the warden needs of the host.
type Host struct {
	// Runsc and OwnProgram are paths. After an upgrade ours leads to a newer doorway: a file that is gone cannot be mounted.
	Runsc, OwnProgram string
	StateDir          string
	// Tally stays the caller's.
	Tally *os.File
	// OpenFiles bounds gVisor's own descriptors, which back those of all the workload's processes.
	OpenFiles uint64
}

// setupCapabilities are gone before the workload's first instruction.
var setupCapabilities = []string{
	"CAP_SYS_ADMIN", "CAP_SYS_CHROOT", "CAP_MKNOD", "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_SETUID", "CAP_SETGID", "CAP_SETFCAP", "CAP_SETPCAP",
}

// NewWarden returns a container's first process. The caller must call [CheckWarden] before it lets that start.
func NewWarden(job Job, host Host) (*StandIn, error) {
	if !isStatic() {
		return nil, errors.New("gVisor can be started only by a static build: any other would load the image's libraries")
	}
	s, err := newStandIn(wardenPart, job.Process, job, setupCapabilities, host.OpenFiles)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(
		s.add(wardenSocket(host.StateDir, listen)), s.add(duplicate(host.Tally)), s.add(readOnlyMount(host.Runsc)), s.add(readOnlyMount(host.OwnProgram)),
	); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// CheckWarden makes sure that a waiting init is about to run our program, and not a file of the image.
func CheckWarden(initPID int) error {
	var filesystem unix.Statfs_t
	if err := unix.Statfs(fmt.Sprintf("/proc/%d/cwd", initPID), &filesystem); err != nil || filesystem.Type != unix.PROC_SUPER_MAGIC {
		return errors.Join(errors.New("its /proc is covered, and gVisor is started from there"), err)
	}
	return nil
}

// NewVisitor returns the process for an exec.
func NewVisitor(process *specs.Process, stateDir string) (*StandIn, error) {
	const openFiles = 64
	s, err := newStandIn(visitorPart, process, process, nil, openFiles)
	if err != nil {
		return nil, err
	}
	if err := s.add(wardenSocket(stateDir, unix.Connect)); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// wardenSocket goes through a descriptor, since an engine's state folder has too long a path for a socket.
func wardenSocket(stateDir string, attach func(socket int, address unix.Sockaddr) error) (*os.File, error) {
	dir, err := os.Open(stateDir)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	file := os.NewFile(uintptr(socket), "warden's socket")
	// The socket's mode becomes that of the file that it is bound to.
	if err = unix.Fchmod(socket, 0o600); err == nil {
		err = attach(socket, &unix.SockaddrUnix{Name: fmt.Sprintf("/proc/self/fd/%d/warden.sock", dir.Fd())})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the warden's socket: %w", err), file.Close())
	}
	return file, nil
}

func listen(socket int, address unix.Sockaddr) error {
	if err := unix.Bind(socket, address); err != nil {
		return err
	}
	return unix.Listen(socket, unix.SOMAXCONN)
}

func duplicate(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// readOnlyMount returns a mount of one file that is attached nowhere yet. A path in the container could be swapped.
func readOnlyMount(path string) (*os.File, error) {
	fd, err := copyMount(path)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}); err != nil {
		return nil, errors.Join(fmt.Errorf("make %s read-only: %w", path, err), file.Close())
	}
	return file, nil
}

func isStatic() bool {
	const loaderAddress = 7 // AT_BASE
	vector, err := unix.Auxv()
	return err == nil && slices.Contains(vector, [2]uintptr{loaderAddress, 0})
}
