package guest

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/node/guestreport"
	"hardened/policy"
	"hardened/runtime/internal/host"
	"hardened/runtime/internal/mountns"
	"hardened/runtime/internal/sealed"
	"hardened/runtime/internal/seccomp"
	"os"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// NewSupervisor returns a container's first process, and its files. The caller closes those, also after an error,
// and calls [VerifySupervisor] before it lets the process start.
func NewSupervisor(kernel Kernel, plan *policy.Plan, stateDir string) (*specs.Process, []*os.File, error) {
	program, capabilities, err := kernel.Prepare(plan)
	if err != nil {
		return nil, nil, err
	}
	if !isStatic() {
		return nil, nil, errors.New("only a static build can start a guest kernel: " +
			"any other would load the image's libraries")
	}
	node, nodeErr := host.Node()
	filter, filterErr := seccomp.Cache(layout.FilterCache).Program(plan.GuestFilter)
	// After an upgrade this path leads to a newer program. A file that is gone cannot be mounted.
	ownProgram, _ := os.Executable()
	var opened files
	err = errors.Join(nodeErr, filterErr,
		opened.add(sealed.New(Job{
			Process:   plan.Spec.Process,
			Hostname:  plan.Spec.Hostname,
			Mounts:    plan.Spec.Mounts,
			Filter:    filter,
			Permitted: plan.Profile.Permit.Syscalls,
			Memory:    plan.Limits.Memory,
		})),
		opened.add(openSocket(stateDir, listen)),
		opened.add(guestreport.New()),
		// A path in the container could be swapped.
		opened.add(mountns.ReadOnlyCopy(unix.AT_FDCWD, program)),
		opened.add(mountns.ReadOnlyCopy(unix.AT_FDCWD, ownProgram)),
	)
	// The kernel's own descriptors back those of all the workload's processes.
	openFiles := uint64(min(node.MaxOpenFiles, 1<<20))
	return ownProcess(kernel, supervisorRole, plan.Spec.Process, capabilities, openFiles), opened, err
}

// VerifySupervisor makes sure that a waiting init is about to run our program, and not a file of the image.
func VerifySupervisor(initPID int) error {
	var filesystem unix.Statfs_t
	err := unix.Statfs(fmt.Sprintf("/proc/%d/cwd", initPID), &filesystem)
	if err != nil || filesystem.Type != unix.PROC_SUPER_MAGIC {
		return errors.Join(errors.New("its /proc is covered, and its kernel is started from there"), err)
	}
	return nil
}

// NewExecProxy returns the process for an exec, and its files. The caller closes those, also after an error.
func NewExecProxy(kernel Kernel, process *specs.Process, stateDir string) (*specs.Process, []*os.File, error) {
	const openFiles = 64
	var opened files
	err := errors.Join(opened.add(sealed.New(process)), opened.add(openSocket(stateDir, unix.Connect)))
	return ownProcess(kernel, execProxyRole, process, nil, openFiles), opened, err
}

// ownProcess keeps of the workload only its terminal and its priorities. Its variables could steer our program.
func ownProcess(kernel Kernel, role string, workload *specs.Process, caps []string, openFiles uint64) *specs.Process {
	return &specs.Process{
		// libcontainer enters the folder at create, so what VerifySupervisor has seen there cannot be swapped later.
		Cwd:             "/proc",
		Args:            []string{"self/exe", kernel.Name(), role},
		Env:             []string{"HOME=/", "GOMAXPROCS=1"},
		NoNewPrivileges: true,
		Capabilities:    &specs.LinuxCapabilities{Bounding: caps, Effective: caps, Permitted: caps},
		Rlimits: []specs.POSIXRlimit{
			{Type: "RLIMIT_NOFILE", Soft: openFiles, Hard: openFiles},
			{Type: "RLIMIT_RTPRIO"},
			{Type: "RLIMIT_CORE"},
		},
		Terminal:    workload.Terminal,
		ConsoleSize: workload.ConsoleSize,
		Scheduler:   workload.Scheduler,
		IOPriority:  workload.IOPriority,
	}
}

type files []*os.File

// add takes over a file that has just been opened.
func (f *files) add(file *os.File, err error) error {
	if err == nil {
		*f = append(*f, file)
	}
	return err
}

// socketName is fixed across releases, since a supervisor outlives an upgrade.
const socketName = "warden.sock"

// openSocket goes through a descriptor, since an engine's state folder has too long a path for a socket.
func openSocket(stateDir string, attach func(socket int, address unix.Sockaddr) error) (*os.File, error) {
	dir, err := os.Open(stateDir)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	file := os.NewFile(uintptr(socket), socketName)
	// The socket's mode becomes that of the file that it is bound to.
	if err = file.Chmod(0o600); err == nil {
		err = attach(socket, &unix.SockaddrUnix{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketName)})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the socket for execs: %w", err), file.Close())
	}
	return file, nil
}

func listen(socket int, address unix.Sockaddr) error {
	if err := unix.Bind(socket, address); err != nil {
		return err
	}
	return unix.Listen(socket, unix.SOMAXCONN)
}

func isStatic() bool {
	const loaderAddress = 7 // AT_BASE
	vector, err := unix.Auxv()
	return err == nil && slices.Contains(vector, [2]uintptr{loaderAddress, 0})
}
