// Package jail confines the helpers that handle a container's bytes: its gates, its relay and the view of its root.
package jail

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"os"
	"os/exec"
	"slices"
	"syscall"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"golang.org/x/sys/unix"
)

const (
	nobody = 65534
	// Each of a gate's connections has two sockets, and a pipe for each direction that is busy. A look-up has two.
	maxOpenFiles = 8192
)

// runtimeCalls are all that Go's runtime needs, with files that are open already. None opens a file or runs a program.
var runtimeCalls = []string{
	"read", "write", "writev", "close", "fcntl", "eventfd2", "epoll_create1", "epoll_ctl", "epoll_pwait",
	"sendmsg", "recvmsg", "mmap", "munmap", "madvise", "futex", "nanosleep", "sched_yield", "clock_gettime",
	"getrandom", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "restart_syscall",
	"getpid", "gettid", "tgkill", "exit", "exit_group",
}

var networkCalls = []string{
	"pipe2", "splice", "ppoll", "accept4", "connect", "shutdown",
	"getsockname", "getpeername", "getsockopt", "setsockopt", "sendto", "recvfrom",
}

// Prepare makes a command that runs the monitor's own program fit to call [Enter].
// Its heap keeps to half of its limit on memory if it can, since the buffers of sockets and pipes count too.
func Prepare(cmd *exec.Cmd, memory int64) error {
	cmd.Args[0] = layout.MonitorProgram
	cmd.Dir = "/"
	cmd.Stderr = os.Stderr
	cmd.Env = []string{"GOMAXPROCS=1", fmt.Sprint("GOMEMLIMIT=", memory/2)}
	const namespaces = unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
	cmd.SysProcAttr = &unix.SysProcAttr{Cloneflags: namespaces, Setsid: true}
	return os.MkdirAll(layout.EmptyDir, 0o500)
}

// Enter leaves the process with an empty root, no capability and few calls.
// The monitor has given it namespaces and a cgroup.
func Enter(withNetwork bool) error {
	if err := errors.Join(
		syscall.Setrlimit(unix.RLIMIT_CORE, &syscall.Rlimit{}), limitOpenFiles(),
		syscall.Chroot(layout.EmptyDir), os.Chdir("/"),
		syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), // so that no other process of that user can read its memory
	); err != nil {
		return err
	}
	allowed := allow()
	if withNetwork {
		allowed = allow(networkCalls...)
		allowed.NamesWithCondtions = append(allowed.NamesWithCondtions,
			when("socket", seccomp.Equal, unix.AF_INET), when("socket", seccomp.Equal, unix.AF_INET6))
	}
	return loadFilter(allowed)
}

// allow returns the calls of Go's runtime and some more.
func allow(calls ...string) seccomp.SyscallGroup {
	return seccomp.SyscallGroup{
		Action:             seccomp.ActionAllow,
		Names:              slices.Concat(runtimeCalls, calls),
		NamesWithCondtions: []seccomp.NameWithConditions{when("clone", seccomp.BitsSet, unix.CLONE_THREAD)},
	}
}

// loadFilter denies what no group names. Only the last may have conditions: after one that fails, the library would
// take the argument for the call's number.
func loadFilter(groups ...seccomp.SyscallGroup) error {
	return seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: seccomp.Policy{
		DefaultAction: seccomp.ActionErrno,
		Syscalls:      groups,
	}})
}

func when(name string, operation seccomp.Operation, first uint64) seccomp.NameWithConditions {
	conditions := seccomp.ArgumentConditions{{Operation: operation, Value: first}}
	return seccomp.NameWithConditions{Name: name, Conditions: conditions}
}

func limitOpenFiles() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	most := min(limit.Max, maxOpenFiles)
	return syscall.Setrlimit(unix.RLIMIT_NOFILE, &syscall.Rlimit{Cur: most, Max: most})
}
