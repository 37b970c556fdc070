// Package guest runs a workload on a kernel of its own, inside a container that libcontainer has built from the plan.
// So that kernel has the container's cgroups, network and mounts from its first instruction, and reaches no further.
//
// Our own program runs on the host's kernel in place of the workload, in two roles:
//
//   - The supervisor is the container's first process. It starts the guest kernel, gives up its privileges,
//     passes signals on, and exits as the workload does.
//   - An exec proxy is what an exec starts. It hands its stdio to the supervisor, and exits as the command does.
package guest

import (
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"hardened/policy"
	"hardened/runtime/internal/seccomp"
	"math"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// Kernel is one kind of guest kernel. The runtime calls Name and Prepare, and the supervisor's helper thread the rest.
type Kernel interface {
	// Name is that of its isolation.
	Name() string
	// Prepare returns the path of the kernel's program, and the capabilities that Create needs.
	Prepare(*policy.Plan) (program string, capabilities []string, err error)
	// Create takes the supervisor's stdio for the workload, and does all that needs privileges.
	Create(*Job) error
	// Start lets the workload run. The supervisor has no privileges by then.
	Start() error
	// Signal is for the workload's first process.
	Signal(syscall.Signal)
	Exec(process *specs.Process, stdio [3]*os.File) (Exec, error)
	// Reaped is told of each orphan that has ended. It calls [Exit] if that is the end of the workload.
	Reaped(pid int, status unix.WaitStatus)
}

// Exec is a further process on a guest kernel.
type Exec interface {
	// AwaitStart returns once the process can take a signal.
	AwaitStart() error
	// Signal is called on the helper thread.
	Signal(syscall.Signal)
	// Wait returns the exit code.
	Wait() int
}

// Job is what a supervisor is to run.
type Job struct {
	Process  *specs.Process
	Hostname string
	// Mounts are the plan's, which libcontainer has made by the time that the supervisor runs.
	Mounts []specs.Mount
	// Filter is the workload's, and Permitted are the watched calls that its profile permits.
	Filter    seccomp.Program
	Permitted []string
	// Memory is what the workload is told that the machine has, in bytes.
	Memory int64
}

// The second argument of our program, after the kernel's name. These words are fixed across releases.
const (
	supervisorRole = "warden"
	execProxyRole  = "visitor"
)

// FirstFD is the first descriptor after stdio.
const FirstFD = 3

// The descriptors of a supervisor. An exec proxy has only the first two.
const (
	jobFD = FirstFD + iota
	socketFD
	// ReportFD is the guest report, which the monitor reads.
	ReportFD
	// ProgramFD and OwnProgramFD are read-only mounts of the kernel's program and of ours, attached nowhere yet.
	ProgramFD
	OwnProgramFD
)

// Exit codes, as a shell and Docker give them.
const (
	Failed = 125
	Killed = 128 + int(unix.SIGKILL)
)

// Run takes the role that the arguments name, and never returns. It must have the main thread.
func Run(kernel Kernel, args []string) {
	if err := unix.CloseRange(FirstFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		Exit(Failed, os.NewSyscallError("close_range", err))
	}
	switch {
	case slices.Equal(args, []string{supervisorRole}) && os.Getpid() == 1:
		runSupervisor(kernel)
	case slices.Equal(args, []string{execProxyRole}):
		Exit(runExecProxy())
	case slices.Equal(args, []string{execProxyRole, controlArgument}):
		Exit(runExecProxy(os.NewFile(controlFD, "control")))
	}
	Exit(Failed, errors.New("this command is for the runtime's own use"))
}

// exiting is never unlocked, so that only the first ending is told.
var exiting sync.Mutex

// Exit ends this process from any goroutine. If that is the supervisor, the whole container ends with it.
func Exit(code int, err error) {
	exiting.Lock()
	if err != nil {
		fmt.Fprintln(os.Stderr, "hardened:", plaintext.Line(err.Error()))
	}
	os.Exit(code)
}
