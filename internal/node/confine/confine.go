// Package confine lets a helper that is one of our programs give up root, the node's files and most calls.
package confine

import (
	"errors"
	"hardened/internal/layout"
	"os"
	"slices"
	"syscall"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"golang.org/x/sys/unix"
)

// runtimeCalls are all that Go's runtime needs, with files that are open already. None opens a file or runs a program.
var runtimeCalls = []string{
	"read", "write", "writev", "close", "fcntl", "eventfd2", "epoll_create1", "epoll_ctl", "epoll_pwait",
	"sendmsg", "recvmsg", "mmap", "munmap", "madvise", "futex", "nanosleep", "sched_yield", "clock_gettime",
	"getrandom", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "restart_syscall",
	"getpid", "gettid", "tgkill", "exit", "exit_group",
}

// Become leaves the process with an id, no capability, and [layout.EmptyDir] as its root.
func Become(id int) error {
	return errors.Join(
		syscall.Setrlimit(unix.RLIMIT_CORE, &syscall.Rlimit{}),
		syscall.Chroot(layout.EmptyDir), os.Chdir("/"),
		syscall.Setgroups(nil), syscall.Setgid(id), syscall.Setuid(id),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), // so that no other process of that user can read its memory
	)
}

// Absent has calls fail as on a kernel that lacks them.
func Absent(calls ...string) seccomp.SyscallGroup {
	return seccomp.SyscallGroup{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: calls}
}

// Allow returns the calls of Go's runtime and some more.
func Allow(calls ...string) seccomp.SyscallGroup {
	return seccomp.SyscallGroup{
		Action:             seccomp.ActionAllow,
		Names:              slices.Compact(slices.Sorted(slices.Values(slices.Concat(runtimeCalls, calls)))),
		NamesWithCondtions: []seccomp.NameWithConditions{When("clone", seccomp.BitsSet, unix.CLONE_THREAD)},
	}
}

// LoadFilter denies what no group names. Only the last may have conditions: after one that fails, the library would
// take the argument for the call's number.
func LoadFilter(groups ...seccomp.SyscallGroup) error {
	return seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: seccomp.Policy{
		DefaultAction: seccomp.ActionErrno,
		Syscalls:      groups,
	}})
}

// When is for a call that depends on its first argument.
func When(name string, operation seccomp.Operation, first uint64) seccomp.NameWithConditions {
	conditions := seccomp.ArgumentConditions{{Operation: operation, Value: first}}
	return seccomp.NameWithConditions{Name: name, Conditions: conditions}
}
