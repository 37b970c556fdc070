// Package syscallstest evaluates OCI seccomp filters the plain way, as a reference for tests.
package syscallstest

import (
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

// Result is what a filter returns to the kernel: a SECCOMP_RET_ action with its data.
type Result uint32

// Common results.
const (
	Allow  Result = unix.SECCOMP_RET_ALLOW
	Watch  Result = unix.SECCOMP_RET_USER_NOTIF
	Kill   Result = unix.SECCOMP_RET_KILL_PROCESS
	Errno  Result = unix.SECCOMP_RET_ERRNO
	Absent        = Errno | Result(unix.ENOSYS)
)

// Outranks reports whether the kernel prefers r to other.
func (r Result) Outranks(other Result) bool {
	return int32(r&unix.SECCOMP_RET_ACTION_FULL) < int32(other&unix.SECCOMP_RET_ACTION_FULL)
}

// Stacked is the kernel's answer when late was installed after early.
func Stacked(early, late Result) Result {
	if early.Outranks(late) {
		return early
	}
	return late
}

// ResultOf encodes an OCI action.
func ResultOf(action specs.LinuxSeccompAction, errno *uint) Result {
	data := Result(unix.EPERM)
	if errno != nil {
		data = Result(*errno)
	}
	return map[specs.LinuxSeccompAction]Result{
		specs.ActAllow: Allow, specs.ActLog: unix.SECCOMP_RET_LOG, specs.ActTrace: unix.SECCOMP_RET_TRACE | data,
		specs.ActNotify: Watch, specs.ActErrno: Errno | data, specs.ActTrap: unix.SECCOMP_RET_TRAP,
		specs.ActKill: unix.SECCOMP_RET_KILL_THREAD, specs.ActKillProcess: Kill,
	}[action]
}

// Evaluate returns the strictest result among the rules that match a call, or the default.
func Evaluate(filter *specs.LinuxSeccomp, name string, args [6]uint64) Result {
	if filter == nil {
		return Allow
	}
	otherwise := ResultOf(filter.DefaultAction, filter.DefaultErrnoRet)
	result, matched := otherwise, false
	for _, rule := range filter.Syscalls {
		fails := func(arg specs.LinuxSeccompArg) bool { return !holds(arg, args[arg.Index]) }
		if !slices.Contains(rule.Names, name) || slices.ContainsFunc(rule.Args, fails) {
			continue
		}
		if this := ResultOf(rule.Action, rule.ErrnoRet); this != otherwise && (!matched || this.Outranks(result)) {
			result, matched = this, true
		}
	}
	return result
}

func holds(arg specs.LinuxSeccompArg, value uint64) bool {
	return map[specs.LinuxSeccompOperator]bool{
		specs.OpEqualTo: value == arg.Value, specs.OpNotEqual: value != arg.Value,
		specs.OpLessThan: value < arg.Value, specs.OpLessEqual: value <= arg.Value,
		specs.OpGreaterThan: value > arg.Value, specs.OpGreaterEqual: value >= arg.Value,
		specs.OpMaskedEqual: value&arg.Value == arg.ValueTwo&arg.Value,
	}[arg.Op]
}

// Telling are argument values at the edges of the table's conditions.
var Telling = []uint64{
	0, 1, 2, 3, 8, 9, 10, 12, 16, 17, 23, 24, 40, 64,
	unix.SOCK_PACKET | unix.SOCK_CLOEXEC, unix.TIOCSTI, unix.TIOCLINUX, unix.TCGETS,
	unix.CLONE_NEWUSER, unix.CLONE_NEWNET | 17, unix.CLONE_NEWNS, unix.CLONE_VM | unix.CLONE_THREAD,
	0x20008, 0x40000, 0x400000,
	1<<32 - 1, 1 << 32, 1<<32 | unix.TIOCSTI, 1<<32 | unix.AF_INET, 1<<32 | unix.AF_PACKET, 1<<64 - 1,
}

// Args draws a call's arguments.
func Args(t *rapid.T) [6]uint64 {
	var args [6]uint64
	for i := range 3 {
		args[i] = rapid.OneOf(rapid.SampledFrom(Telling), rapid.SampledFrom(Telling), rapid.Uint64()).Draw(t, "arg")
	}
	return args
}

// Interesting calls come from every tier.
var Interesting = []string{
	"read", "kill", "mkdirat", "fchmodat2", "clone", "socket", "ioctl", "personality", "seccomp",
	"mount", "ptrace", "cachestat", "clone3", "io_uring_setup", "set_mempolicy", "init_module",
}

// Request draws a filter as a container might bring one. It names the call given,
// so that a test can keep the rule for calls newer than a filter out of the way.
func Request(t *rapid.T, newest string) *specs.LinuxSeccomp {
	actions := rapid.SampledFrom([]specs.LinuxSeccompAction{
		specs.ActAllow, specs.ActErrno, specs.ActKill, specs.ActKillProcess,
		specs.ActTrap, specs.ActLog, specs.ActTrace,
	})
	operators := rapid.SampledFrom([]specs.LinuxSeccompOperator{
		specs.OpEqualTo, specs.OpNotEqual, specs.OpLessThan, specs.OpLessEqual,
		specs.OpGreaterThan, specs.OpGreaterEqual, specs.OpMaskedEqual,
	})
	filter := &specs.LinuxSeccomp{DefaultAction: actions.Draw(t, "default")}
	filter.Syscalls = []specs.LinuxSyscall{{Names: []string{newest}, Action: specs.ActAllow}}
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(Interesting), 0, 4, rapid.ID).Draw(t, "names") {
		conditions := rapid.IntRange(0, 2).Draw(t, "conditions")
		for range 1 + min(conditions, rapid.IntRange(0, 1).Draw(t, "more rules")) {
			rule := specs.LinuxSyscall{Names: []string{name}, Action: actions.Draw(t, "action")}
			first := rapid.UintRange(0, 1).Draw(t, "index")
			for index := range uint(conditions) {
				rule.Args = append(rule.Args, specs.LinuxSeccompArg{
					Index: first + index, Op: operators.Draw(t, "op"),
					Value:    rapid.SampledFrom(Telling).Draw(t, "value"),
					ValueTwo: rapid.SampledFrom(Telling).Draw(t, "value two"),
				})
			}
			filter.Syscalls = append(filter.Syscalls, rule)
		}
	}
	return filter
}
