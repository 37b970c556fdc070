package sandbox

import (
	"context"
	"hardened/hooks/record"
	"hardened/runtime"
	"hardened/sandbox/internal/explain"
	"slices"
	"time"
)

// Exec runs a command, one at a time in each sandbox. When it ends, or the context does, all that it started is killed.
// The usage and the denials are the command's own, but for the peak of memory, which is the sandbox's.
func (s *Service) Exec(ctx context.Context, id string, request ExecRequest, progress Progress) (result Result, err error) {
	if err := request.check(); err != nil {
		return Result{}, err
	}
	err = s.use(ctx, id, func(ctx context.Context, held *session) error {
		if !held.running.TryLock() {
			return errorf(ErrBusy, "the sandbox is running a command, and takes one at a time")
		}
		defer held.running.Unlock()
		if state := held.describe(); state.Verdict != record.Running {
			return errorf(ErrEnded, "the sandbox has ended (%s: %s), and none is restarted; create another", state.Verdict, state.Reason)
		}
		began := time.Now()
		e, err := execute(ctx, held.Box, runtime.Command{
			Args: request.Command, Env: request.Env, Stdin: inputOf(request.Input, request.Stdin), Timeout: time.Duration(request.TimeoutMS) * time.Millisecond,
		}, listening{stream: progress.Output})
		if e.report.ID != "" {
			e.report, held.before = since(held.before, e.report, time.Since(began)), e.report
		}
		if err == nil {
			result = Result{Outcome: e.outcome(), Execution: e.execution(MaxKeptOutput), Explanation: e.explain(explain.Source{}, nil)}
		}
		return err
	})
	return result, err
}

// since leaves out of a sandbox's report what earlier commands did.
func since(before, now record.Report, elapsed time.Duration) record.Report {
	now.Usage.WallMS = min(elapsed.Milliseconds(), now.Usage.WallMS)
	now.Usage.CPUMS -= before.Usage.CPUMS
	now.Usage.DiskWrittenBytes -= before.Usage.DiskWrittenBytes
	now.Usage.OutputBytes -= before.Usage.OutputBytes
	var denials []record.Denial
	for _, denial := range now.Denials {
		if at := slices.IndexFunc(before.Denials, func(d record.Denial) bool { return d.Kind == denial.Kind && d.What == denial.What }); at >= 0 {
			denial.Count -= before.Denials[at].Count
		}
		if denial.Count > 0 {
			denials = append(denials, denial)
		}
	}
	now.Denials = denials
	return now
}
