package monitor

import (
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/notify"
	"hardened/hooks/internal/proc"
	"hardened/internal/syscalls"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// deniedCalls is how many calls of one container are denied in a second. Beyond that its callers wait.
const deniedCalls = 1000

func (cmd *command) serve(l listener) {
	c := cmd.container
	if err := l.Serve(func(call proc.Call) { c.throttle.run(func() { cmd.dispatch(call) }) }); err != nil {
		logrus.Errorf("calls of %s go unanswered: %v", c.state.Container.ID, err)
		l.kept.Drop(l.name()) // or its callers would wait for ever
	}
	cmd.leave()
	l.kept.Drop(l.name())
}

// failAbsent answers a call of the absent tier, whoever made it, and reports whether it was one.
func (c *container) failAbsent(call proc.Call) bool {
	name := bpf.Arch.Name(call.Number)
	errno, isAbsent := syscalls.ReportedError(name, call.Args)
	if isAbsent {
		c.apply(func() { c.state.AbsentCall(name, call.Args) })
		call.Fail(unix.Errno(errno))
	}
	return isAbsent
}

func (cmd *command) answer(call proc.Call) {
	c, name := cmd.container, bpf.Arch.Name(call.Number)
	switch isLeftOut := syscalls.IsLeftOut(name, c.task.Syscalls, c.state.Profile.Permit.Syscalls); {
	case isLeftOut && !cmd.hasBegun():
		call.Continue()
	case isLeftOut:
		c.apply(func() { c.state.UnlistedCall(now(), name) })
		call.Fail(unix.ENOSYS)
		time.Sleep(c.denials.Reserve().Delay())
	case !syscalls.IsSupervised(name, call.Args, c.state.Profile.Permit.Syscalls):
		if !c.task.HasAllowlist() || cmd.hasBegun() { // the stage's libseccomp probes the kernel
			c.apply(func() { c.state.WatchedCall(now(), name, call.Args) })
		}
		call.Fail(unix.EPERM)
		time.Sleep(c.denials.Reserve().Delay())
	case cmd.hasBegun():
		cmd.supervise(call, name)
	default:
		call.Continue()
	}
}

func (cmd *command) supervise(call proc.Call, name string) {
	c, caller := cmd.container, notify.Call{Thread: call.Thread, Name: name, Args: call.Args}
	violate := func(deed string) {
		c.apply(func() { c.state.Violate(deed+"; require.one_program forbids that", c.state.Profile.OneProgramHint()) })
		call.Fail(unix.EPERM)
	}
	switch name {
	case "socket":
		violate("opened an internet socket")
	case "clone", "fork", "vfork":
		if c.task.IsOneProgram {
			violate("tried to start another process")
		} else {
			c.decideFork(call)
		}
	case "execve", "execveat":
		if c.task.IsOneProgram {
			violate("tried to run another program")
			return
		}
		cmd.noteProgram(caller)
		call.Continue()
	case "fallocate":
		const releases = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_COLLAPSE_RANGE
		if call.Args[1]&releases != 0 || c.apply(func() { c.state.Reserve(int64(call.Args[3])) }) {
			call.Continue()
		} else {
			call.Fail(unix.ENOSPC)
		}
	default:
		if write, ok := caller.Write(); ok && call.IsWaiting() {
			cmd.noteWrite(call.Thread, write)
		}
		call.Continue()
	}
}

// noteWrite records a write that a mount or the command's scope is about to deny, and any other if the container is recorded.
func (cmd *command) noteWrite(thread int, write notify.Write) {
	switch c := cmd.container; {
	case write.IsReadOnly && c.task.Filesystem.IsRestricted():
		c.apply(func() { c.state.DeniedWrite(now(), write.File) })
	case write.IsOpen && !c.task.ScopeMayWrite(cmd.scope, write.File):
		c.apply(func() { c.state.DeniedScopeWrite(now(), cmd.scope, write.File) })
	case c.task.IsRecorded && !write.IsReadOnly:
		c.recordWrite(thread, write)
	}
}

// noteProgram records an exec that Landlock is about to deny. The kernel itself tells of those only from Linux 6.15.
func (cmd *command) noteProgram(caller notify.Call) {
	c := cmd.container
	if !c.task.HasAllowlist() {
		return
	}
	for _, program := range caller.Programs() {
		if lacking, ok := c.allowlists.Permits(cmd.scope, program); !ok {
			c.apply(func() { c.state.DeniedProgram(now(), lacking, program) })
			return
		}
	}
}

// forkQueue lets one fork through at a time, since a count of processes misses one that is still under way.
type forkQueue struct {
	sync.Mutex
	// thread made the last fork that was let through, when the kernel had seen so many.
	thread     int
	seenBefore uint64
	at         time.Duration
}

// forkPatience is how long a fork may take before it is taken to have failed.
const forkPatience = time.Second

func (c *container) decideFork(call proc.Call) {
	q := &c.forks
	q.Lock()
	defer q.Unlock()
	seen, err := c.attachment.Observe()
	for err == nil && q.thread != 0 && q.thread != call.Thread && seen.Forks == q.seenBefore && now()-q.at < forkPatience {
		time.Sleep(max(50*time.Microsecond, (now()-q.at)/4))
		seen, err = c.attachment.Observe()
	}
	q.thread = 0
	if members, listErr := c.cgroup.Members(); err != nil || listErr != nil || int64(len(members)) >= c.budgets.Processes {
		c.apply(func() { c.state.RefusedFork(now()) })
		call.Fail(unix.EAGAIN)
	} else if call.Continue() {
		q.thread, q.seenBefore, q.at = call.Thread, seen.Forks, now()
	}
}
