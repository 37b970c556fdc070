package pipeline

import (
	"context"
	"hardened/hooks/record"
	"hardened/runtime"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/explain"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/output"
)

// MaxKeptOutput is how much of each stream's start is kept, unless a listener asks for more.
const MaxKeptOutput = 1 << 20

// Ending is all that is known of a command that has run.
type Ending struct {
	Report         record.Report
	Stdout, Stderr *output.Capture
	crash          *explain.Crash
}

// Listener says what becomes of a command's output.
type Listener struct {
	// Stdout and Stderr may be nil. They are called concurrently.
	Stdout, Stderr func([]byte)
	// StdoutSize is how much to keep for a comparison.
	StdoutSize      int
	HasCrashHandler bool
}

// Execute runs a command, and takes in its output.
func Execute(ctx context.Context, sandbox instance.Instance, command runtime.Command, l Listener) (Ending, error) {
	stdout := output.NewCapture(max(l.StdoutSize, MaxKeptOutput), l.Stdout)
	stderr := output.NewCapture(MaxKeptOutput, l.Stderr)
	crashes := &output.CrashFilter{Rest: stderr}
	command.Stdout, command.Stderr = stdout, stderr
	if l.HasCrashHandler {
		command.Stderr = crashes
	}
	report, err := sandbox.Run(ctx, command)
	if ctx.Err() != nil {
		return Ending{}, context.Cause(ctx)
	}
	return Ending{report, stdout, stderr, crashes.Finish()}, errkind.Classify(err)
}

// Explain takes the files that were run, of which the first is the binary if the program has a crash handler.
func (e Ending) Explain(source explain.Source, files []File) explain.Explanation {
	run := explain.Run{Source: source, Report: e.Report, Stderr: e.Stderr.Ends(), Crash: e.crash}
	if e.crash != nil {
		run.Binary = files[0].Content
	}
	return explain.Execution(run)
}
