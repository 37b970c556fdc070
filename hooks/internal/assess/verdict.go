package assess

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
	"hardened/policy"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// oomBlame is for how long after an OOM kill a failure is put down to it. The victim is often
// a child, whose parent then gives up; but a service that lost a worker last week did not die of it.
const oomBlame = 5 * time.Second

// Report describes a container that is still running.
func (s *State) Report(now time.Duration) record.Report {
	reason := "still running"
	if s.StartedAt == 0 {
		reason = "created, and not yet started"
	} else if s.IsPaused() {
		reason = "paused"
	}
	report := s.report(record.Running, reason+s.oomRemark(), now)
	for i, d := range report.Denials {
		report.Denials[i].Hint = cmp.Or(d.Fix.Get().ForRunning(s.Container.Query()), d.Hint)
	}
	return report
}

// Ending describes a container whose first process has ended. It follows a [State.Review].
func (s *State) Ending(now time.Duration) record.Report {
	status := s.seen.Status
	endedAt := cmp.Or(s.seen.ExitedAt, now)
	var report record.Report
	switch {
	case s.Verdict != "":
		report = s.report(s.Verdict, s.reason(endedAt), endedAt)
		s.blame(&report, s.Attempt)
		report.Hint = cmp.Or(report.Hint, s.Hint)
	case s.seen.ExitedAt == 0:
		report = s.report(record.Exited, "ended, with a status that the monitor did not see", endedAt)
	case status != 0 && s.seen.OOMKilledAt != 0 && endedAt-s.seen.OOMKilledAt < oomBlame:
		report = s.outOfMemory(endedAt)
	case status.Signaled():
		report = s.report(record.Signaled, "was ended by "+describeSignal(status.Signal())+s.oomRemark(), endedAt)
	default:
		report = s.report(record.Exited, fmt.Sprintf("exited with code %d", status.ExitStatus())+s.oomRemark(), endedAt)
	}
	if s.seen.ExitedAt != 0 {
		report.ExitCode = new(status.ExitStatus())
		if status.Signaled() {
			report.Signal = int(status.Signal())
			report.ExitCode = new(128 + report.Signal)
		}
	}
	return report
}

func (s *State) outOfMemory(endedAt time.Duration) record.Report {
	limit := size(s.Limits.Memory)
	if s.isFarBelowMemoryLimit() {
		reason := fmt.Sprintf("was killed when its pod or its node ran out of memory; it had used %s of its own %s",
			size(s.most.MemoryPeak), limit)
		return s.report(record.MemoryExceeded, reason, endedAt)
	}
	report := s.report(record.MemoryExceeded, "ran out of memory; its limit is "+limit, endedAt)
	s.blame(&report, s.overMemory())
	return report
}

// blame puts a container's end down to an attempt.
func (s *State) blame(report *record.Report, attempt policy.Attempt) {
	report.Cause = attempt.Code
	report.Fix = s.Profile.FixFor(attempt)
	report.Hint = report.Fix.String()
}

func (s *State) report(verdict record.Verdict, reason string, until time.Duration) record.Report {
	report := record.NewReport(s.Container, verdict, reason)
	report.Limits = new(s.Limits)
	report.Changes = s.Changes
	report.Caller = s.Profile.Origin.Caller
	report.Denials = append(report.Denials, s.Denials...)
	report.Absent = slices.Clone(s.Absent)
	report.Elevations = slices.Clone(s.Elevations)
	report.Indicators = append(report.Indicators, s.Detector.Indicators...)
	report.Risk = s.Detector.Risk()
	report.Usage = s.usage(until)
	report.Reached = s.reached()
	if network := s.Profile.Network; (policy.Egress{Network: network}).ForUnlisted() != policy.Deny {
		report.Unlisted = network.Unlisted
	}
	if s.recorder != nil && s.Profile.Learns {
		report.Behaviour = new(s.recorder.Behaviour())
	}
	return report
}

func (s *State) oomRemark() string {
	if s.seen.OOMKilledAt == 0 {
		return ""
	}
	const remark = "; earlier, one of its processes was killed for lack of memory"
	if s.Profile.Route != nil && s.isFarBelowMemoryLimit() {
		return remark + ", at the service's --memory-each or sandbox.memory, or because the node had none left"
	}
	return remark
}

// isFarBelowMemoryLimit means that a kill for memory was for a bound above the container.
func (s *State) isFarBelowMemoryLimit() bool {
	return s.most.MemoryPeak > 0 && s.most.MemoryPeak < s.Limits.Memory/10*9
}

var signalMeanings = map[syscall.Signal]string{
	syscall.SIGKILL: "which the engine sends to force a stop",
	syscall.SIGTERM: "a request to stop",
	syscall.SIGINT:  "an interrupt",
	syscall.SIGHUP:  "the loss of its terminal",
	syscall.SIGPIPE: "a write that nobody was reading",
	syscall.SIGSEGV: "an invalid memory access",
	syscall.SIGBUS:  "an access to memory that is not there",
	syscall.SIGILL:  "an instruction that this CPU lacks",
	syscall.SIGFPE:  "an arithmetic error such as a division by zero",
	syscall.SIGABRT: "its own abort",
	syscall.SIGTRAP: "a breakpoint or a failed check",
	syscall.SIGQUIT: "a request to quit",
	syscall.SIGALRM: "a timer of its own",
	syscall.SIGXCPU: "the end of its CPU time under the ulimit cpu",
	syscall.SIGXFSZ: "a file that outgrew the ulimit fsize",
	syscall.SIGSYS:  "a system call that a filter forbids",
}

func describeSignal(signal syscall.Signal) string {
	name := cmp.Or(unix.SignalName(signal), fmt.Sprintf("signal %d", signal))
	if meaning, ok := signalMeanings[signal]; ok {
		return name + ", " + meaning
	}
	return name
}
