// Package explain tells a student what became of a program, in plain words and with the line to look at.
// A program writes its own stderr and binary, so it can mislead its own explanation, which therefore decides nothing.
// All text in an explanation is short, on one line and safe to print, but is not escaped for HTML.
package explain

import "hardened/hooks/record"

// Kind says what happened.
type Kind string

// The kinds.
const (
	Success      Kind = "success"
	CompileError Kind = "compile_error"
	Exception    Kind = "exception"
	Signal       Kind = "signal"
	ExitCode     Kind = "exit_code"
	Denied       Kind = "denied"
	BudgetSpent  Kind = "budget_spent"
	WrongAnswer  Kind = "wrong_answer"
	// SandboxFailure is not the program's doing.
	SandboxFailure Kind = "sandbox_failure"
)

// Explanation is what happened, and what to try.
type Explanation struct {
	Kind    Kind   `json:"kind"`
	Summary string `json:"summary"`
	Advice  string `json:"advice,omitempty"`
	// Diagnostics are the places to mark in an editor.
	Diagnostics []Diagnostic `json:"diagnostics,omitempty"`
	// TutorNote is a model's. Only WithTutorNote sets it.
	TutorNote string `json:"tutor_note,omitempty"`
}

// Severity says whether a diagnostic stopped the program.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Diagnostic is a message about one place in the source.
type Diagnostic struct {
	// Line counts from 1, and is always within the source.
	Line int `json:"line"`
	// Column counts characters from 1, and is 0 if unknown.
	Column   int      `json:"column,omitempty"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	// Advice is the message in plain words, for the common ones.
	Advice string `json:"advice,omitempty"`
	// Code is the line's text.
	Code string `json:"code"`
}

// Source is a submitted file.
type Source struct {
	// Language is "c", "cpp", "java", "python", "javascript", "go" or "shell".
	// Any other gets what needs no knowledge of it.
	Language string
	// Name is the file's name in the sandbox, as "main.cpp". Its folder does not matter.
	Name string
	// Text has been decoded: it has no byte order mark.
	Text string
}

// Run is a program, or a command with no source, that has ended.
type Run struct {
	Source Source
	// Report has the verdict, and the program's exit code as a shell gives it.
	Report record.Report
	// Stderr is all that was kept of it. Its end matters most.
	Stderr string
	// Crash is from CutCrash, and Binary is the program that printed it. Both are optional.
	Crash  *Crash
	Binary []byte
}
