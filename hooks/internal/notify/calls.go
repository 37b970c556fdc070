// Package notify receives seccomp listeners, and answers the calls that wait in them.
//
// A waiting thread can change its memory and its files. So what is read of them may serve to record or to
// kill, and never to grant: mounts and Landlock do the preventing.
package notify

import (
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/live"
	"hardened/hooks/internal/proc"
	"hardened/internal/node/monitorapi"
	"hardened/internal/syscalls"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"
)

// deniedCalls is how many calls of one container are denied in a second. Beyond that its callers wait.
const deniedCalls = 1000

// Server answers the calls of one container.
type Server struct {
	*monitorapi.Registration
	state *live.State
	// recording is nil unless the container is recorded.
	recording *bpf.Recording
	denials   *rate.Limiter
}

// NewServer returns a container's server.
func NewServer(r *monitorapi.Registration, state *live.State, recording *bpf.Recording) *Server {
	return &Server{r, state, recording, rate.NewLimiter(deniedCalls, deniedCalls)}
}

// Caller is the command from which a call comes.
type Caller struct {
	Scope string
	// HasBegun reports whether the runtime has handed over to the workload.
	HasBegun func() bool
	// Fork answers a call that would add a process.
	Fork func(proc.Call)
}

// FailAbsent answers a call of the absent tier, whoever made it, and reports whether it was one.
func (s *Server) FailAbsent(call proc.Call) bool {
	name := bpf.Arch.Name(call.Number)
	errno, isAbsent := syscalls.ReportedError(name, call.Args)
	if isAbsent {
		// It makes no entry, so an ordinary program's probe need not wait for the log or the keeper.
		s.state.Decide(func(state *assess.State) { state.AbsentCall(name, call.Args) })
		call.Fail(unix.Errno(errno))
	}
	return isAbsent
}

// Answer lets a call run, or fails it.
func (s *Server) Answer(call proc.Call, from Caller) {
	name := bpf.Arch.Name(call.Number)
	permitted := s.Profile.Permit.Syscalls
	switch {
	case !from.HasBegun() && syscalls.Runs(name, call.Args, permitted):
		call.Continue()
	case !from.HasBegun() && s.runtimeProbes():
		s.deny(call, unix.EPERM)
	case s.Profile.Permit.NewPrivileges && syscalls.IsLoginProbe(name, call.Args):
		s.deny(call, unix.EPERM)
	case syscalls.IsLeftOut(name, s.Task.Syscalls, permitted):
		s.state.Apply(func(state *assess.State) { state.UnlistedCall(proc.Now(), name) })
		s.deny(call, unix.ENOSYS)
	case syscalls.IsSupervised(name, call.Args, permitted):
		s.supervise(call, name, from)
	default:
		s.state.Apply(func(state *assess.State) { state.WatchedCall(proc.Now(), name, call.Args) })
		s.deny(call, unix.EPERM)
	}
}

// runtimeProbes reports whether the runtime tries watched calls under the late filter. The stage's libseccomp probes
// the kernel, and without no_new_privs libcontainer tries to mount a /proc of its own. Both do without.
func (s *Server) runtimeProbes() bool { return s.Task.HasAllowlist() || s.Profile.Permit.NewPrivileges }

// answerEarly is for an init that is not registered yet. It may make the allowed calls, but start nothing.
func answerEarly(call proc.Call) {
	name := bpf.Arch.Name(call.Number)
	if syscalls.Runs(name, call.Args, nil) && name != "execve" && name != "execveat" {
		call.Continue()
	} else {
		call.Fail(unix.EPERM)
	}
}

func (s *Server) deny(call proc.Call, errno unix.Errno) {
	call.Fail(errno)
	time.Sleep(s.denials.Reserve().Delay())
}

func (s *Server) supervise(call proc.Call, name string, from Caller) {
	waiting := Call{Thread: call.Thread, Name: name, Args: call.Args}
	violate := func(act string) {
		s.state.Apply(func(state *assess.State) { state.BreakOneProgram(name, act) })
		call.Fail(unix.EPERM)
	}
	switch name {
	case "socket":
		violate("opened an internet socket")
	case "clone", "fork", "vfork":
		if s.Task.IsOneProgram {
			violate("tried to start another process")
		} else {
			from.Fork(call)
		}
	case "execve", "execveat":
		if s.Task.IsOneProgram {
			violate("tried to run another program")
			return
		}
		s.noteProgram(waiting, from.Scope)
		call.Continue()
	case "fallocate":
		const releases = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_COLLAPSE_RANGE
		reserve := func(state *assess.State) { state.Reserve(int64(call.Args[3])) }
		if call.Args[1]&releases != 0 || s.state.Apply(reserve) {
			call.Continue()
		} else {
			call.Fail(unix.ENOSPC)
		}
	default:
		if write, ok := waiting.Write(); ok && call.IsWaiting() {
			s.noteWrite(call.Thread, write, from.Scope)
		}
		call.Continue()
	}
}

// noteWrite records a write that a mount or a scope is about to deny, and any other if the container is recorded.
func (s *Server) noteWrite(thread int, write Write, scope string) {
	switch {
	case write.IsReadOnly && s.Task.Filesystem.IsRestricted():
		s.state.Apply(func(state *assess.State) { state.DeniedWrite(proc.Now(), write.File) })
	case write.IsOpen && !s.Task.ScopeMayWrite(scope, write.File):
		s.state.Apply(func(state *assess.State) { state.DeniedScopeWrite(proc.Now(), scope, write.File) })
	case s.Task.IsRecorded && !write.IsReadOnly:
		s.recordWrite(thread, write.Write)
	}
}

func (s *Server) recordWrite(thread int, write behaviour.Write) {
	slot, _, ok := s.recording.Process(thread)
	if !ok {
		pid, _ := proc.Status(thread, "Tgid") // zero if it has ended
		slot, _, ok = s.recording.Process(int(pid))
	}
	if ok {
		s.state.Locked(func(state *assess.State) { state.Wrote(slot, write) })
	}
}

// noteProgram records an exec that Landlock is about to deny. The kernel itself tells of those only from Linux 6.15.
func (s *Server) noteProgram(exec Call, scope string) {
	if !s.Task.HasAllowlist() {
		return
	}
	for _, program := range exec.Programs() {
		if lacking, ok := s.Allowlists.Permits(scope, program); !ok {
			s.state.Apply(func(state *assess.State) { state.DeniedProgram(proc.Now(), lacking, program) })
			return
		}
	}
}
