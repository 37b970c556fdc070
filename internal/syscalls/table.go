package syscalls

// The table serves amd64 and arm64: a name that an architecture lacks is skipped there.
// A call that is listed neither here nor in narrowed.go is absent, and fails with ENOSYS.
// That is deliberate for these, whose users fall back:
//
//	clone3                  its flags are in memory, which a filter cannot read
//	io_uring_*              a second way to make calls, which no filter sees
//	vmsplice, modify_ldt,   rarely used, and each has been the key step of a kernel exploit
//	mq_notify, mbind
//	name_to_handle_at       serves only open_by_handle_at
//
// reported.go has those of them that hardened why lists.

// allowed calls run with no argument check, so the kernel skips the filters for them.
var allowed = []string{
	// Reading and writing.
	"open", "openat", "openat2", "creat", "close", "close_range", "dup", "dup2", "dup3", "fcntl", "flock",
	"read", "readv", "pread64", "preadv", "preadv2", "write", "writev", "pwrite64", "pwritev", "pwritev2",
	"lseek", "truncate", "ftruncate", "fallocate", "fadvise64", "readahead",
	"fsync", "fdatasync", "sync", "syncfs", "sync_file_range",
	"pipe", "pipe2", "sendfile", "splice", "tee", "copy_file_range",
	// MySQL and nginx use the older asynchronous I/O.
	"io_setup", "io_destroy", "io_submit", "io_cancel", "io_getevents",

	// Names and metadata.
	"stat", "lstat", "fstat", "newfstatat", "statx", "statfs", "fstatfs", "access", "faccessat", "faccessat2",
	"getcwd", "chdir", "fchdir", "getdents", "getdents64", "readlink", "readlinkat",
	"mkdir", "mkdirat", "rmdir", "rename", "renameat", "renameat2",
	"link", "linkat", "symlink", "symlinkat", "unlink", "unlinkat",
	"chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "lchown", "fchown", "fchownat", "umask",
	"utime", "utimes", "futimesat", "utimensat",
	"getxattr", "lgetxattr", "fgetxattr", "listxattr", "llistxattr", "flistxattr",
	"setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr",
	"inotify_init", "inotify_init1", "inotify_add_watch", "inotify_rm_watch",
	"mknod", "mknodat", // for FIFOs; a device node needs CAP_MKNOD, which is trimmed
	"chroot", // sshd and Postfix confine their workers with it

	// Memory.
	"brk", "mmap", "munmap", "mremap", "mprotect", "madvise", "msync", "mincore", "memfd_create", "membarrier",
	"mlock", "mlock2", "munlock", "mlockall", "munlockall", // to keep keys out of swap
	"pkey_alloc", "pkey_free", "pkey_mprotect", // V8 guards its compiled code with them
	"map_shadow_stack",

	// Processes and threads.
	"fork", "vfork", "execve", "execveat", "exit", "exit_group", "wait4", "waitid",
	"getpid", "getppid", "gettid", "getpgid", "getpgrp", "setpgid", "getsid", "setsid",
	"futex", "set_tid_address", "set_robust_list", "get_robust_list", "rseq", "arch_prctl", "prctl",
	"getrlimit", "setrlimit", "prlimit64", "getrusage", "times", "pidfd_open", "pidfd_send_signal",

	// Identity. These only move among the ids and capabilities that a process has. Only an exec can add to those, under
	// permit.new_privileges, and then within the bounding set and a user namespace whose root is not the node's.
	"getuid", "geteuid", "getresuid", "getgid", "getegid", "getresgid", "getgroups",
	"setuid", "setreuid", "setresuid", "setfsuid", "setgid", "setregid", "setresgid", "setfsgid", "setgroups",
	"capget", "capset",
	"landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self",

	// Scheduling. Real-time classes, which ignore the CPU cap, need CAP_SYS_NICE or RLIMIT_RTPRIO.
	"sched_yield", "sched_getaffinity", "sched_setaffinity", "sched_getparam", "sched_setparam",
	"sched_getscheduler", "sched_setscheduler", "sched_getattr", "sched_setattr",
	"sched_get_priority_min", "sched_get_priority_max", "sched_rr_get_interval",
	"getpriority", "setpriority", "ioprio_get", "ioprio_set", "getcpu",

	// Signals.
	"kill", "tkill", "tgkill", "pause", "sigaltstack", "signalfd4", "restart_syscall",
	"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "rt_sigpending", "rt_sigsuspend", "rt_sigtimedwait",
	"rt_sigqueueinfo", "rt_tgsigqueueinfo",

	// Time.
	"time", "gettimeofday", "clock_gettime", "clock_getres", "clock_nanosleep", "nanosleep",
	"alarm", "getitimer", "setitimer", "timerfd_create", "timerfd_gettime", "timerfd_settime",
	"timer_create", "timer_delete", "timer_gettime", "timer_settime", "timer_getoverrun",

	// Waiting for events.
	"select", "pselect6", "poll", "ppoll", "eventfd", "eventfd2",
	"epoll_create", "epoll_create1", "epoll_ctl", "epoll_wait", "epoll_pwait", "epoll_pwait2",

	// Sockets that exist already. Where they may reach is for the egress programs to say.
	"bind", "listen", "accept", "accept4", "connect", "shutdown", "getsockname", "getpeername",
	"getsockopt", "setsockopt", "sendto", "sendmsg", "sendmmsg", "recvfrom", "recvmsg", "recvmmsg",

	// IPC. PostgreSQL needs the shared memory, Apache the semaphores and fakeroot the queues.
	"shmget", "shmat", "shmdt", "shmctl", "semget", "semop", "semtimedop", "semctl",
	"msgget", "msgsnd", "msgrcv", "msgctl",
	"mq_open", "mq_unlink", "mq_timedsend", "mq_timedreceive", "mq_getsetattr",

	// The machine.
	"uname", "sysinfo", "getrandom",
}

// watched calls fail with EPERM and are recorded. Ordinary software tries them and
// carries on, so none of them kills.
var watched = []string{
	// Mounts, which entry scripts try.
	"mount", "umount2", "pivot_root", "mount_setattr", "move_mount", "open_tree", "open_tree_attr",
	"fsopen", "fsconfig", "fsmount", "fspick",
	// Namespaces, which Chromium, bubblewrap and buildah try.
	"unshare", "setns",
	// Reaching into another process, as debuggers and sanitizers do.
	"ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd",
	// The kernel's programmable parts and measuring instruments.
	"bpf", "perf_event_open", "userfaultfd", "cachestat", "fanotify_init",
	// Keyrings, which no namespace separates. PAM tries them.
	"keyctl", "add_key", "request_key",
	// Running the machine.
	"reboot", "swapon", "swapoff", "acct", "quotactl", "syslog", "sethostname", "setdomainname",
	// Its clock. The last two also read its state, as the node exporter does, but a filter cannot tell which is meant.
	"settimeofday", "clock_settime", "adjtimex", "clock_adjtime",
}

// fatal calls have no innocent use in a container. The kernel kills the caller.
var fatal = []string{
	// Putting code into the kernel, or replacing it.
	"init_module", "finit_module", "delete_module", "kexec_load", "kexec_file_load",
	// Opening a file of the host by its inode, past the container's root.
	"open_by_handle_at",
	// Driving hardware directly.
	"iopl", "ioperm",
}

// setupOnly calls are absent for the workload, but libcontainer makes them while it builds the container.
var setupOnly = []string{"set_mempolicy"}
