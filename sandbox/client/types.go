package client

import (
	"hardened/hooks/record"
	"hardened/policy"
	"time"
)

// Confinement chooses a profile, and may tighten it.
type Confinement struct {
	Profile     string                `json:"profile,omitempty"`
	MemoryBytes int64                 `json:"memory_bytes,omitempty"`
	CPUMS       int64                 `json:"cpu_ms,omitempty"`
	WallMS      int64                 `json:"wall_ms,omitempty"`
	Network     policy.NetworkMode    `json:"network,omitempty"`
	Filesystem  policy.FilesystemMode `json:"filesystem,omitempty"`
}

// RunRequest is source in a language, or else a command, to run once for each case.
type RunRequest struct {
	Confinement
	Language  string   `json:"language,omitempty"`
	Filename  string   `json:"filename,omitempty"`
	Source    string   `json:"source,omitempty"`
	Command   []string `json:"command,omitempty"`
	Stdin     string   `json:"stdin,omitempty"`
	Expected  *string  `json:"expected,omitempty"`
	Cases     []Case   `json:"cases,omitempty"`
	Tolerance float64  `json:"tolerance,omitempty"`
}

// Case is one test.
type Case struct {
	Stdin    string  `json:"stdin,omitempty"`
	Expected *string `json:"expected,omitempty"`
}

// ExecRequest is a command for a sandbox that exists.
type ExecRequest struct {
	Command   []string `json:"command"`
	Env       []string `json:"env,omitempty"`
	Stdin     string   `json:"stdin,omitempty"`
	TimeoutMS int64    `json:"timeout_ms,omitempty"`
}

// Sandbox describes one that was created.
type Sandbox struct {
	ID      string         `json:"id"`
	Profile string         `json:"profile"`
	Limits  policy.Limits  `json:"limits"`
	Created time.Time      `json:"created"`
	Verdict record.Verdict `json:"verdict"`
	Reason  string         `json:"reason,omitempty"`
}

// Outcome is the grade of a run.
type Outcome string

// The outcomes.
const (
	Accepted     Outcome = "accepted"
	WrongAnswer  Outcome = "wrong_answer"
	CompileError Outcome = "compile_error"
	RuntimeError Outcome = "runtime_error"
	Rejected     Outcome = "rejected"
)

// Result is how a run or an exec went.
type Result struct {
	Outcome Outcome `json:"outcome"`
	Execution
	Language    string       `json:"language,omitempty"`
	Explanation Explanation  `json:"explanation"`
	Stages      []Stage      `json:"stages,omitempty"`
	Cases       []CaseResult `json:"cases,omitempty"`
}

// Execution is how one command went.
type Execution struct {
	AuditID     string             `json:"audit_id,omitempty"`
	Profile     string             `json:"profile,omitempty"`
	Verdict     record.Verdict     `json:"verdict"`
	Reason      string             `json:"reason"`
	Cause       policy.Code        `json:"cause,omitempty"`
	Fix         *policy.Fix        `json:"fix,omitempty"`
	Hint        string             `json:"hint,omitempty"`
	Signal      int                `json:"signal,omitempty"`
	ExitCode    *int               `json:"exit_code"`
	Risk        record.Risk        `json:"risk,omitempty"`
	Indicators  []record.Indicator `json:"indicators,omitempty"`
	Denials     []record.Denial    `json:"denials,omitempty"`
	Unlisted    policy.Unlisted    `json:"unlisted,omitempty"`
	Reached     []record.Traffic   `json:"reached,omitempty"`
	Usage       record.Usage       `json:"usage"`
	Limits      policy.Limits      `json:"limits,omitzero"`
	Stdout      string             `json:"stdout"`
	Stderr      string             `json:"stderr"`
	IsTruncated bool               `json:"truncated,omitempty"`
	// StdoutBytes and StderrBytes are nil unless the stream is not UTF-8. The string then has U+FFFD for each bad byte.
	StdoutBytes []byte `json:"stdout_base64,omitempty"`
	StderrBytes []byte `json:"stderr_base64,omitempty"`
}

// CaseResult is how one test went.
type CaseResult struct {
	Outcome Outcome `json:"outcome"`
	Execution
	Summary string `json:"summary"`
}

// Explanation is what happened, and what to try.
type Explanation struct {
	Kind        string       `json:"kind"`
	Summary     string       `json:"summary"`
	Advice      string       `json:"advice,omitempty"`
	Diagnostics []Diagnostic `json:"diagnostics,omitempty"`
	TutorNote   string       `json:"tutor_note,omitempty"`
}

// Diagnostic is a message about one place in the source.
type Diagnostic struct {
	Line     int    `json:"line"`
	Column   int    `json:"column,omitempty"`
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Advice   string `json:"advice,omitempty"`
	Code     string `json:"code"`
}

// Stage is one step of the pipeline, with what it found.
type Stage struct {
	Name        string      `json:"name"`
	Status      string      `json:"status"`
	Detail      string      `json:"detail,omitempty"`
	DurationMS  int64       `json:"duration_ms"`
	Scan        *Scan       `json:"scan,omitempty"`
	Intent      *Assessment `json:"intent,omitempty"`
	Compilation *Execution  `json:"compilation,omitempty"`
}

// Scan is how the source looks.
type Scan struct {
	Class    string    `json:"class"`
	Findings []Finding `json:"findings"`
}

// Finding is a line that is not plain.
type Finding struct {
	Line  int    `json:"line"`
	Class string `json:"class"`
	Rule  string `json:"rule"`
	Why   string `json:"why"`
	Code  string `json:"code,omitempty"`
}

// Assessment is a model's opinion of the source.
type Assessment struct {
	Intent string `json:"intent"`
	Reason string `json:"reason"`
	Lines  []int  `json:"lines"`
}
