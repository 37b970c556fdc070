package story

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
	"syscall"
	"time"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"
)

// oomBlame is for how long after an OOM kill a failure is put down to it. The victim is often
// a child, whose parent then gives up; but a service that lost a worker last week did not die of it.
const oomBlame = 5 * time.Second

// Report tells the story of a container that is still running.
func (s *Story) Report(now time.Duration) record.Report {
	reason := "still running"
	if s.startedAt == 0 {
		reason = "created, and not yet started"
	}
	return s.report(record.Running, reason+s.oomRemark(), now)
}

// Abandoned tells the story of a container that is being killed because the monitor is stopping.
func (s *Story) Abandoned(now time.Duration) record.Report {
	return s.report(record.MonitorLost, "the monitor was stopped, and no container runs without one", now)
}

// Ending tells the story of a container whose first process has ended.
func (s *Story) Ending(now time.Duration) record.Report {
	status, endedAt := s.seen.Status, cmp.Or(s.seen.ExitedAt, now)
	var report record.Report
	switch {
	case s.KillReason() != "":
		report = s.report(record.PolicyViolation, s.KillReason(), endedAt)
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
			report.ExitCode = new(128 + int(status.Signal()))
		}
	}
	return report
}

func (s *Story) outOfMemory(endedAt time.Duration) record.Report {
	limit, peak := units.BytesSize(float64(s.Limits.Memory)), s.seen.MemoryPeak
	if peak > 0 && peak < s.Limits.Memory/10*9 {
		reason := fmt.Sprintf("was killed when its pod or its node ran out of memory; it had used %s of its own %s", units.BytesSize(float64(peak)), limit)
		return s.report(record.MemoryExceeded, reason, endedAt)
	}
	report := s.report(record.MemoryExceeded, "ran out of memory; its limit is "+limit, endedAt)
	report.Hint = s.Profile.MemoryHint(s.Limits.Memory)
	return report
}

func (s *Story) report(verdict record.Verdict, reason string, until time.Duration) record.Report {
	report := record.NewReport(s.Container, verdict, reason)
	report.Limits, report.Changes = new(s.Limits), s.Changes
	report.Denials = append(report.Denials, s.denials...)
	if report.Indicators = s.indicators(); len(report.Indicators) > 0 {
		report.Risk = record.HighRisk
	}
	report.Usage = record.Usage{MemoryPeakBytes: s.seen.MemoryPeak, DiskWrittenBytes: s.seen.BytesWritten}
	if s.startedAt != 0 {
		report.Usage.WallMS = max(until-s.startedAt, 0).Milliseconds()
		report.Usage.CPUMS = max(s.seen.CPU-s.setupCPU, 0).Milliseconds()
	}
	return report
}

func (s *Story) oomRemark() string {
	if s.seen.OOMKilledAt == 0 {
		return ""
	}
	return "; earlier, one of its processes was killed for lack of memory"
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
	syscall.SIGSYS:  "a system call that a filter forbids",
}

func describeSignal(signal syscall.Signal) string {
	name := cmp.Or(unix.SignalName(signal), fmt.Sprintf("signal %d", signal))
	if meaning, ok := signalMeanings[signal]; ok {
		return name + ", " + meaning
	}
	return name
}
