package sandbox

import (
	"context"
	"hardened/hooks/record"
	"hardened/policy"
	"hardened/runtime"
	"hardened/sandbox/internal/explain"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/output"
	"sync"
)

// ending is all that is known of a command that has run.
type ending struct {
	report         record.Report
	stdout, stderr *output.Capture
	crash          *explain.Crash
}

// listening says what becomes of a command's output.
type listening struct {
	stream func(Stream, []byte) // may be nil
	// stdoutSize is how much to keep for comparison, if that is more than a result holds.
	stdoutSize      int
	hasCrashHandler bool
}

func execute(ctx context.Context, b *instance.Box, command runtime.Command, how listening) (e ending, err error) {
	var oneAtATime sync.Mutex
	passOn := func(stream Stream) func([]byte) {
		return func(chunk []byte) {
			if how.stream != nil {
				oneAtATime.Lock()
				defer oneAtATime.Unlock()
				how.stream(stream, chunk)
			}
		}
	}
	e.stdout, e.stderr = output.NewCapture(max(how.stdoutSize, MaxKeptOutput), passOn(Stdout)), output.NewCapture(MaxKeptOutput, passOn(Stderr))
	command.Stdout, command.Stderr = e.stdout, e.stderr
	crashes := &output.CrashFilter{Rest: e.stderr}
	if how.hasCrashHandler {
		command.Stderr = crashes
	}
	e.report, err = b.Run(ctx, command)
	e.crash, e.report.Hint = crashes.Finish(), hintFor(e.report, b.Profile)
	if ctx.Err() != nil {
		return e, context.Cause(ctx)
	}
	return e, blame(err)
}

// hintFor replaces the monitor's advice on limits, which is for an engine's flags and annotations.
func hintFor(report record.Report, profile *policy.Profile) string {
	const notTheProfiles = "the limit is the request's own, or its language's under [sandbox.languages]"
	switch had, standard := report.Limits, profile.Limits; {
	case had == nil || report.Hint == "":
	case report.Verdict == record.Timeout && had.WallMS != standard.WallMS,
		report.Verdict == record.CPUExceeded && had.CPUMS != standard.CPUMS,
		report.Verdict == record.MemoryExceeded && had.Memory != standard.Memory:
		return notTheProfiles
	case report.Verdict == record.MemoryExceeded:
		return "for more, raise memory under [profiles." + profile.Name + ".limits]"
	}
	return report.Hint
}

func (e ending) hasSucceeded() bool {
	return e.report.Verdict == record.Exited && e.report.ExitCode != nil && *e.report.ExitCode == 0
}

func (e ending) outcome() Outcome {
	if e.hasSucceeded() {
		return Accepted
	}
	return RuntimeError
}

func (e ending) explain(source explain.Source, binary []byte) Explanation {
	return explain.Execution(explain.Run{Source: source, Report: e.report, Stderr: e.stderr.Ends(), Crash: e.crash, Binary: binary})
}

// execution keeps so much of each stream.
func (e ending) execution(kept int) Execution {
	r := e.report
	x := Execution{
		AuditID: r.ID, Profile: r.Profile, Verdict: r.Verdict, Reason: r.Reason, Hint: r.Hint, ExitCode: r.ExitCode,
		Risk: r.Risk, Indicators: r.Indicators, Denials: r.Denials, Usage: r.Usage,
		Stdout: e.stdout.Start(kept), Stderr: e.stderr.Start(kept), IsTruncated: max(e.stdout.Size(), e.stderr.Size()) > int64(kept),
	}
	if r.Limits != nil {
		x.Limits = *r.Limits
	}
	return x
}
