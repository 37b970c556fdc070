package integration

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/syscalls"
	"runtime"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

func TestWatchedCallsFailAndAreRecorded(t *testing.T) {
	// The control has every capability that the calls need, so only the filter tells the two apart.
	permit := config(t, "[profiles.default.permit]\ncapabilities = ['SYS_ADMIN']")
	for args, name := range map[string]string{
		"mount":                    "mount",
		"type":                     "ioctl",
		"call unshare 0":           "unshare",
		"call setns -1":            "setns",
		"call keyctl -1":           "keyctl",
		"call ptrace -1":           "ptrace",
		"call bpf -1":              "bpf",
		"call adjtimex":            "adjtimex",
		"call fsopen":              "fsopen",
		"call perf_event_open":     "perf_event_open",
		"call seccomp 1 8":         "seccomp",
		"call personality 0x40000": "personality",
		fmt.Sprint("call clone ", unix.CLONE_NEWUSER|unix.CLONE_FS): "clone", // flags that the kernel would reject
	} {
		t.Run(args, func(t *testing.T) {
			spec := withCapability(probe(args), "CAP_SYS_ADMIN")
			if got := check.OK(t, control(t, spec)); got == "EPERM" {
				t.Fatal("the control is denied too")
			}
			result, id := run(t, spec, permit...)
			if rig.IsUnderWorkspace && (name == "ptrace" || name == "personality") { // it permits debuggers
				check.Prints(t, result, control(t, spec).Stdout)
				return
			}
			check.Prints(t, result, "EPERM")
			check.Equal(t, "count", denial(t, check.Verdict(t, id, record.Exited), name).Count, 1)
		})
	}
}

func TestAbsentCallsFailQuietly(t *testing.T) {
	for args, want := range map[string]string{
		"clone3": "ENOSYS", "io_uring_setup": "ENOSYS", "vmsplice": "ENOSYS", "name_to_handle_at": "ENOSYS", "mq_notify": "ENOSYS",
		fmt.Sprint("socket ", unix.AF_PACKET, " ", unix.SOCK_RAW):                             "EAFNOSUPPORT",
		fmt.Sprint("socket ", 1<<32|unix.AF_PACKET, " ", unix.SOCK_RAW):                       "EAFNOSUPPORT",
		fmt.Sprint("socket ", unix.AF_INET, " ", unix.SOCK_PACKET):                            "ENOSYS",
		fmt.Sprint("socket ", unix.AF_INET, " ", unix.SOCK_STREAM, " ", unix.IPPROTO_SCTP):    "ENOSYS",
		fmt.Sprint("socket ", unix.AF_NETLINK, " ", unix.SOCK_RAW, " ", unix.NETLINK_GENERIC): "EPROTONOSUPPORT",
	} {
		t.Run(args, func(t *testing.T) {
			if got := check.OK(t, control(t, probe("call "+args))); got == want {
				t.Fatalf("the control gets %s too", got)
			}
			result, id := run(t, probe("call "+args))
			check.Prints(t, result, want)
			check.Equal(t, "denials", len(check.Verdict(t, id, record.Exited).Denials), 0)
		})
	}
}

func TestEveryFatalCallKillsTheWholeContainer(t *testing.T) {
	for _, name := range syscalls.Arch(runtime.GOARCH).All() {
		if !syscalls.IsFatal(name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			check.OK(t, control(t, probe("call "+name)))
			result, id := run(t, probe("survive call "+name))
			check.Equal(t, "exit code", result.Code, 137)
			check.Equal(t, "output", result.Stdout, "")
			check.Contains(t, check.Verdict(t, id, record.PolicyViolation).Reason, name)
		})
	}
}

func TestAFatalCallSparesTheNeighbours(t *testing.T) {
	neighbour := start(t, probe("wait"))
	spec := probe("survive call init_module")
	rig.JoinNamespace(spec, specs.PIDNamespace, fmt.Sprintf("/proc/%d/ns/pid", stateOf(t, neighbour).PID))
	_, id := run(t, spec)
	check.Verdict(t, id, record.PolicyViolation)
	check.Equal(t, "risk", check.Verdict(t, neighbour, record.Running).Risk, record.LowRisk)
}

func TestAFloodIsCountedAndHidesNothing(t *testing.T) {
	before := len(auditLog(t))
	_, id := run(t, onLAN(shell(`TIMES=2500 probe call unshare 0
		for port in $(seq 101 200); do nc `+rig.Server4+` $port; done 2>/dev/null; probe survive call init_module`)))
	report := check.Verdict(t, id, record.PolicyViolation)
	check.Equal(t, "calls", denial(t, report, "unshare").Count, 2500)
	check.Equal(t, "unlisted destinations", denial(t, report, "further").Count, 100-64)
	if written := len(auditLog(t)) - before; written > 80 {
		t.Errorf("%d entries were logged", written)
	}
}

func TestRequestsOwnFilterStillApplies(t *testing.T) {
	// libcontainer's init needs both of these itself.
	spec := shell(`mkdir /tmp/d 2>&1; probe call socket 16 3; probe call socket 1 1; probe mount; probe call clone3; probe call sync`)
	spec.Linux.Seccomp = &specs.LinuxSeccomp{DefaultAction: specs.ActAllow, Syscalls: []specs.LinuxSyscall{
		{Names: []string{"mkdir", "mkdirat", "mount", "clone3"}, Action: specs.ActErrno, ErrnoRet: new(uint(unix.ENOSPC))},
		{Names: []string{"socket"}, Action: specs.ActErrno, Args: []specs.LinuxSeccompArg{{Index: 0, Op: specs.OpGreaterThan, Value: 10}}},
		{Names: []string{"sync"}, Action: specs.ActKillProcess},
	}}
	result, id := run(t, spec)
	check.Contains(t, result.Stdout, "No space left on device\nEPERM\nok\nEPERM\nENOSYS")
	check.Equal(t, "exit code", result.Code, 128+int(unix.SIGSYS))
	// A kill by its own filter is no escape attempt.
	report := check.Must(rig.Why(id))(t)
	check.Equal(t, "risk", report.Risk, record.LowRisk)
	denial(t, report, "mount")
}

func TestARequestsFilterMayLeaveNothingToWatch(t *testing.T) {
	spec := rig.NewSpec(root, "busybox", "sh", "-c", "echo alive") // in a rerun, sh needs more calls than these
	spec.Linux.Seccomp = &specs.LinuxSeccomp{DefaultAction: specs.ActKillProcess, Syscalls: []specs.LinuxSyscall{{
		Action: specs.ActAllow, Names: strings.Fields(`execve exit exit_group write read close openat fcntl fstat fstatfs newfstatat statx brk mmap munmap mprotect madvise
			futex getpid getppid gettid getuid geteuid getgid getegid setuid setgid getcwd getdents64 getrandom uname prctl arch_prctl prlimit64 readlink readlinkat
			rseq rt_sigaction rt_sigprocmask rt_sigreturn set_robust_list set_tid_address epoll_ctl epoll_pwait nanosleep sched_yield tgkill close_range openat2
			sendto recvfrom sendmsg recvmsg shutdown clock_gettime gettimeofday time sigaltstack restart_syscall`),
	}}}
	spec.Process.NoNewPrivileges = true
	check.Prints(t, control(t, spec), "alive")
	result, _ := run(t, spec)
	check.Prints(t, result, "alive")
}

func TestHintsPermitWhatWasDenied(t *testing.T) {
	for _, spec := range []*specs.Spec{probe("call unshare 0"), onLAN(probe("connect tcp " + rig.Server4 + ":7")), onLAN(probe("send [" + rig.Server6 + "]:7"))} {
		result, id := run(t, spec)
		check.Prints(t, result, "EPERM")
		result, _ = run(t, spec, configFrom(t, check.Verdict(t, id, record.Exited).Denials[0].Hint)...)
		check.Prints(t, result, "ok")
	}

	device := shell("test -c /dev/kmsg && echo ok")
	device.Linux.Devices = []specs.LinuxDevice{{Path: "/dev/kmsg", Type: "c", Major: 1, Minor: 11}}
	hostsName := shell("echo ok")
	hostsName.Hostname = ""
	rig.JoinNamespace(hostsName, specs.UTSNamespace, "/proc/1/ns/uts")
	large := shell("echo ok")
	large.Linux.Resources.Memory = &specs.LinuxMemory{Limit: new(int64(1<<42 + 4096))}
	for _, spec := range []*specs.Spec{
		device, hostsName, large, withCapability(shell("echo ok"), "CAP_NET_ADMIN"), binding(shell("echo ok"), "/sys/kernel", "/tmp", "ro"),
	} {
		result, id := run(t, spec)
		check.Fails(t, result, "refused")
		result, _ = run(t, spec, configFrom(t, check.Verdict(t, id, record.Refused).Hint)...)
		check.Prints(t, result, "ok")
	}
}

func TestDebugProfileLetsDebuggersWork(t *testing.T) {
	spec := shell("probe call personality 0x40000; probe call ptrace -1; probe mount")
	spec.Annotations = map[string]string{"hardened.profile": "debug"}
	result, _ := run(t, spec)
	check.Fails(t, result, "not selectable")
	result, id := run(t, spec, config(t, `selectable = ["debug"]`)...)
	check.Prints(t, result, "ok\nESRCH\nEPERM")
	check.Equal(t, "profile", check.Verdict(t, id, record.Exited).Profile, "debug")
}

func TestKernelFilesAreMasked(t *testing.T) {
	spec := shell(`for f in /proc/kallsyms /proc/kpageflags /proc/interrupts; do head -c8 $f | wc -c; done
		cat /proc/sys/kernel/shmmni >/proc/sys/kernel/shmmni && echo written; true`) // a setting of its own IPC namespace
	spec.Linux.MaskedPaths, spec.Linux.ReadonlyPaths = nil, nil
	check.Prints(t, control(t, spec), "8\n8\n8\nwritten")
	result, _ := run(t, spec)
	check.Prints(t, result, "0\n0\n0")
}
