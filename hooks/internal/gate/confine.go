package gate

import (
	"errors"
	"hardened/internal/layout"
	"os"
	"syscall"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"golang.org/x/sys/unix"
)

const (
	nobody = 65534
	// Each connection has two sockets, and a pipe for each direction that is busy.
	maxOpenFiles = 4096
)

// calls are all that Go's runtime and its network packages need. None opens a file or runs a program.
var calls = []string{
	"read", "write", "writev", "close", "fcntl", "pipe2", "splice", "eventfd2", "epoll_create1", "epoll_ctl", "epoll_pwait",
	"accept4", "connect", "shutdown", "getsockname", "getpeername", "getsockopt", "setsockopt", "sendto", "recvfrom", "sendmsg", "recvmsg",
	"mmap", "munmap", "madvise", "futex", "nanosleep", "sched_yield", "clock_gettime", "getrandom",
	"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "restart_syscall", "getpid", "gettid", "tgkill", "exit", "exit_group",
}

// confine leaves the process with an empty root, no capability and few calls. The monitor has given it namespaces and a cgroup.
func confine() error {
	if err := errors.Join(
		syscall.Setrlimit(unix.RLIMIT_CORE, &syscall.Rlimit{}), limitOpenFiles(),
		syscall.Chroot(layout.EmptyDir), os.Chdir("/"),
		syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), // so that no other process of that user can read its memory
	); err != nil {
		return err
	}
	when := func(name string, operation seccomp.Operation, first uint64) seccomp.NameWithConditions {
		return seccomp.NameWithConditions{Name: name, Conditions: seccomp.ArgumentConditions{{Operation: operation, Value: first}}}
	}
	return seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: seccomp.Policy{
		DefaultAction: seccomp.ActionErrno,
		Syscalls: []seccomp.SyscallGroup{{Action: seccomp.ActionAllow, Names: calls, NamesWithCondtions: []seccomp.NameWithConditions{
			when("socket", seccomp.Equal, unix.AF_INET), when("socket", seccomp.Equal, unix.AF_INET6), when("clone", seccomp.BitsSet, unix.CLONE_THREAD),
		}}},
	}})
}

func limitOpenFiles() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	most := min(limit.Max, maxOpenFiles)
	return syscall.Setrlimit(unix.RLIMIT_NOFILE, &syscall.Rlimit{Cur: most, Max: most})
}
