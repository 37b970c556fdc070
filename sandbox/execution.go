package sandbox

import (
	"encoding/base64"
	"hardened/sandbox/internal/explain"
	"hardened/sandbox/internal/pipeline"
	"sync"
	"unicode/utf8"
)

// listener passes on the two streams' chunks one at a time.
func (p Progress) listener() pipeline.Listener {
	if p.Output == nil {
		return pipeline.Listener{}
	}
	var mu sync.Mutex
	passOn := func(stream Stream) func([]byte) {
		return func(chunk []byte) {
			mu.Lock()
			defer mu.Unlock()
			p.Output(stream, chunk)
		}
	}
	return pipeline.Listener{Stdout: passOn(Stdout), Stderr: passOn(Stderr)}
}

func outcomeOf(e pipeline.Ending) Outcome {
	if explain.IsSuccess(e.Report) {
		return Accepted
	}
	return RuntimeError
}

// executionOf keeps so much of each stream.
func executionOf(e pipeline.Ending, kept int) Execution {
	r := e.Report
	stdout, stderr := e.Stdout.Start(kept), e.Stderr.Start(kept)
	return Execution{
		AuditID: r.ID, Profile: r.Profile, Verdict: r.Verdict, Reason: r.Reason,
		Cause: r.Cause, Fix: r.Fix, Hint: r.Hint, Signal: r.Signal, ExitCode: r.ExitCode,
		Risk: r.Risk, Indicators: r.Indicators, Denials: r.Denials, Usage: r.Usage,
		Unlisted: r.Unlisted, Reached: r.Reached, Limits: explain.LimitsOf(r),
		Stdout: stdout, Stderr: stderr, StdoutBase64: exactBytes(stdout), StderrBase64: exactBytes(stderr),
		IsTruncated: max(e.Stdout.Size(), e.Stderr.Size()) > int64(kept),
	}
}

// exactBytes is empty for output that a JSON string can carry unharmed.
func exactBytes(output string) string {
	if utf8.ValidString(output) {
		return ""
	}
	return base64.StdEncoding.EncodeToString([]byte(output))
}
