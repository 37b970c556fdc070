package syscalls

import (
	"fmt"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// The calls that libcontainer's init makes under the late filter, before it becomes the workload.
var (
	// initNeeds must succeed.
	initNeeds = []string{"execve", "write", "close", "openat", "fstat", "fstatfs", "getdents64"}
	// listenerNeeds must too, if there is a listener to hand over.
	listenerNeeds = []string{"read", "recvfrom"}
	// initTries are always made, and may fail.
	initTries = []string{"openat2", "statx", "fcntl"}
	// initMayMake are Go's own, besides the essential ones.
	initMayMake = []string{
		"clone", "clone3", "epoll_ctl", "epoll_pwait", "prlimit64", "setrlimit", "newfstatat", "readlinkat",
	}
)

// Without no_new_privs init must load the filter while it has its capabilities, and so before it makes these.
var (
	privilegedInitNeeds = []string{
		"read", "chdir", "getcwd", "prctl", "capget", "capset",
		"setgroups", "setgid", "setuid", "getppid", "newfstatat",
	}
	privilegedInitTries = []string{"close_range", "fsopen", "fchown", "faccessat2"}
)

// CheckInit fails if a late filter is sure to stop init, which could then not always say why.
func CheckInit(late *specs.LinuxSeccomp, hasNoNewPrivs bool) error {
	needs, tries := initNeeds, initTries
	if !hasNoNewPrivs {
		needs = slices.Concat(needs, privilegedInitNeeds)
		tries = slices.Concat(tries, privilegedInitTries)
	}
	notifies := func(rule specs.LinuxSyscall) bool { return rule.Action == specs.ActNotify }
	if slices.ContainsFunc(late.Syscalls, notifies) {
		needs = slices.Concat(needs, listenerNeeds)
	}
	for _, rule := range late.Syscalls {
		for _, name := range rule.Names {
			fails := rule.Action == specs.ActErrno || rule.Action == specs.ActTrace
			kills := strictness[rule.Action] >= strictness[specs.ActTrap]
			isStopped := (fails || kills) && slices.Contains(needs, name) || kills && slices.Contains(tries, name)
			if isStopped && len(rule.Args) == 0 {
				return fmt.Errorf("it answers %s with %s, and the runtime needs that call to start a program",
					name, rule.Action)
			}
		}
	}
	return nil
}

// KillWholeInit makes a late filter kill the process where it would kill only init's main thread. The other
// threads would keep a dead container from ending. It reports whether it changed anything.
// If init runs further code of ours, or lacks no_new_privs, any call may be init's.
func KillWholeInit(late *specs.LinuxSeccomp, isAnyCall bool) (isChanged bool) {
	isInits := func(name string) bool {
		return isAnyCall || IsEssential(name) || slices.Contains(slices.Concat(initNeeds, initTries, initMayMake), name)
	}
	var rules []specs.LinuxSyscall
	for _, rule := range late.Syscalls {
		if rule.Action != specs.ActKill && rule.Action != specs.ActKillThread {
			rules = append(rules, rule)
			continue
		}
		whole := specs.LinuxSyscall{Action: specs.ActKillProcess, Args: rule.Args}
		whole.Names = slices.DeleteFunc(slices.Clone(rule.Names), func(name string) bool { return !isInits(name) })
		rule.Names = slices.DeleteFunc(rule.Names, isInits)
		if len(whole.Names) > 0 {
			rules = append(rules, whole)
			isChanged = true
		}
		if len(rule.Names) > 0 {
			rules = append(rules, rule)
		}
	}
	late.Syscalls = rules
	return isChanged
}
