package syscalls

import "slices"

// essential calls stay allowed whatever a profile lists.
var essential = []string{
	// libcontainer makes these before the monitor has the listener, and so could let them through.
	"read", "write", "close", "fcntl", "sendmsg", "recvfrom", "prctl",
	// A language's runtime makes these when memory, signals or the scheduler happen to demand it,
	// so one run may not show them.
	"brk", "mmap", "munmap", "mremap", "mprotect", "madvise", "futex", "sched_yield",
	"nanosleep", "clock_nanosleep", "clock_gettime",
	"getpid", "gettid", "tgkill", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack",
	"restart_syscall", "exit", "exit_group",
}

// IsEssential reports whether a call stays allowed whatever a profile lists.
func IsEssential(name string) bool { return slices.Contains(essential, name) }

// IsAllowed reports whether the table allows a call, if only with some arguments.
func IsAllowed(name string) bool {
	_, isNarrowed := narrowed[name]
	return isNarrowed || unconditional()[name] == allow
}

// IsLeftOut reports whether a profile's list takes a call away from the table. A nil list takes none.
func IsLeftOut(name string, listed, permitted []string) bool {
	return listed != nil && IsAllowed(name) && !IsEssential(name) &&
		!slices.Contains(listed, name) && !slices.Contains(permitted, name)
}

// leftOut sends all that would have run to the monitor, which lets only the runtime's own calls through.
func (s ruleSet) leftOut() ruleSet {
	withheld := func(act action) action {
		if act == allow {
			return supervise
		}
		return act
	}
	rules := slices.Clone(s.rules)
	for i := range rules {
		rules[i].action = withheld(rules[i].action)
	}
	return ruleSet{rules, withheld(s.otherwise)}
}
