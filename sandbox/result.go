package sandbox

import (
	"hardened/hooks/record"
	"hardened/policy"
	"hardened/sandbox/internal/explain"
	"hardened/sandbox/internal/intent"
	"hardened/sandbox/internal/scan"
)

// Outcome is the grade of a run.
type Outcome string

// The outcomes. A spent budget or a forbidden act is a RuntimeError, and the verdict says which.
const (
	Accepted     Outcome = "accepted"
	WrongAnswer  Outcome = "wrong_answer"
	CompileError Outcome = "compile_error"
	RuntimeError Outcome = "runtime_error"
	// Rejected source was turned away by the scan or the model, and never ran.
	Rejected Outcome = "rejected"
)

// Execution is how one command went. Text that it chose may hold any bytes.
type Execution struct {
	// AuditID is its sandbox's id in the audit log, which `hardened why` takes.
	AuditID string         `json:"audit_id,omitempty"`
	Profile string         `json:"profile,omitempty"`
	Verdict record.Verdict `json:"verdict"`
	Reason  string         `json:"reason"`
	// Cause says what it was killed for, and Fix what would have prevented that. Hint is Fix in words.
	Cause policy.Code `json:"cause,omitempty"`
	Fix   *policy.Fix `json:"fix,omitempty"`
	Hint  string      `json:"hint,omitempty"`
	// Signal is the number of the one that ended it, if any did.
	Signal int `json:"signal,omitempty"`
	// ExitCode is as a shell gives it, and nil if there is none.
	ExitCode   *int               `json:"exit_code"`
	Risk       record.Risk        `json:"risk,omitempty"`
	Indicators []record.Indicator `json:"indicators,omitempty"`
	Denials    []record.Denial    `json:"denials,omitempty"`
	// Unlisted is empty unless it is "record", under which egress is not enforced, or "ask".
	Unlisted policy.Unlisted  `json:"unlisted,omitempty"`
	Reached  []record.Traffic `json:"reached,omitempty"`
	Usage    record.Usage     `json:"usage"`
	Limits   policy.Limits    `json:"limits,omitzero"`
	Stdout   string           `json:"stdout"`
	Stderr   string           `json:"stderr"`
	// StdoutBase64 and StderrBase64 repeat a stream that is not UTF-8, whose exact bytes JSON would otherwise lose.
	StdoutBase64 string `json:"stdout_base64,omitempty"`
	StderrBase64 string `json:"stderr_base64,omitempty"`
	// IsTruncated means that only the start of a stream was kept.
	IsTruncated bool `json:"truncated,omitempty"`
}

// Result is how a run or an exec went.
type Result struct {
	Outcome Outcome `json:"outcome"`
	// Execution is the one that decided the outcome: the compiler's if it failed, or else the first case's
	// that was not accepted, or else the last case's.
	// For rejected source it has only the verdict "refused" and a reason.
	Execution
	Language    string       `json:"language,omitempty"`
	Explanation Explanation  `json:"explanation"`
	Stages      []Stage      `json:"stages,omitempty"` // all four for a run, and none for an exec
	Cases       []CaseResult `json:"cases,omitempty"`  // only if the request had Cases, and they ran
}

// CaseResult is how one test went.
type CaseResult struct {
	Outcome Outcome `json:"outcome"`
	Execution
	// Summary is a sentence for people.
	Summary string `json:"summary"`
}

// StageName names a step of the pipeline.
type StageName string

// The stages, in their order.
const (
	ScanStage    StageName = "scan"
	IntentStage  StageName = "intent"
	RunStage     StageName = "run"
	ExplainStage StageName = "explain"
)

// StageStatus says how far a stage has got.
type StageStatus string

// The statuses. A result has no stage that is Running.
const (
	Running StageStatus = "running"
	Passed  StageStatus = "passed"
	// Flagged means that the stage found something, or could not do its work, and let the run go on.
	Flagged StageStatus = "flagged"
	Failed  StageStatus = "failed"
	Skipped StageStatus = "skipped"
)

// Stage is one step of the pipeline, with what it found.
type Stage struct {
	Name   StageName   `json:"name"`
	Status StageStatus `json:"status"`
	// Detail is a phrase for people, such as "compiling" or "no model is configured".
	Detail     string `json:"detail,omitempty"`
	DurationMS int64  `json:"duration_ms"`

	Scan   *Scan       `json:"scan,omitempty"`
	Intent *Assessment `json:"intent,omitempty"`
	// Compilation is the compiler's own execution, in the stage "run".
	Compilation *Execution `json:"compilation,omitempty"`
}

// What the stages find.
type (
	// Scan has a class, "plain", "ambiguous" or "suspicious", and the findings that gave it.
	Scan = scan.Result
	// Finding is a line that is not plain.
	Finding = scan.Finding
	// Assessment is a model's opinion: "benign", "unclear" or "malicious".
	Assessment = intent.Assessment
	// Explanation tells a student what happened.
	Explanation = explain.Explanation
	// Diagnostic is a message about one line of the source.
	Diagnostic = explain.Diagnostic
)

// Stream names one of a command's outputs.
type Stream string

// The streams.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// Progress hears of a run or an exec as it goes. Either function may be nil. The calls come one at a time,
// and all before the result. One that blocks holds the command up, while its budgets run.
type Progress struct {
	// Stage is called whenever a stage begins, moves on or ends.
	Stage func(Stage)
	// Output gets what the program prints, in any case, and not what its compiler does.
	// A chunk can end within a character, and is good only during the call.
	Output func(stream Stream, chunk []byte)
}
