package sandbox

import (
	"hardened/policy"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/pipeline"
	"hardened/sandbox/internal/workdir"
	"io"
)

// The bounds on a request. Past one, the error is [ErrTooLarge].
const (
	MaxSourceSize = 1 << 20
	// MaxInputSize bounds the stdin and the expected output of all of a run's cases together.
	MaxInputSize = 16 << 20
	MaxFileSize  = 16 << 20
	// MaxCommandSize bounds a command's arguments and variables together.
	MaxCommandSize = 64 << 10
	MaxCases       = 100
	// MaxFiles bounds how many files are put into one sandbox. Those that were replaced or removed do not count.
	MaxFiles = workdir.MaxFiles
)

// How much of each stream a result holds, and each of its cases. All of it is streamed.
const (
	MaxKeptOutput     = pipeline.MaxKeptOutput
	MaxKeptCaseOutput = 64 << 10
)

// WorkDir is where commands start, and all that the file calls reach.
const WorkDir = instance.WorkDir

// Confinement chooses a profile, and may tighten it. What is left out stays as the profile has it,
// and what would loosen it is [ErrForbidden].
type Confinement struct {
	// Profile is one of [Service.Profiles]. By default it is the language's, or else "judge".
	Profile     string `json:"profile,omitempty"`
	MemoryBytes int64  `json:"memory_bytes,omitempty"`
	// CPUMS and WallMS are for the sandbox's whole life.
	CPUMS      int64                 `json:"cpu_ms,omitempty"`
	WallMS     int64                 `json:"wall_ms,omitempty"`
	Network    policy.NetworkMode    `json:"network,omitempty"`
	Filesystem policy.FilesystemMode `json:"filesystem,omitempty"`
}

// RunRequest is source in a language, or else a command, to run once for each case.
type RunRequest struct {
	Confinement
	// Language is one of [Service.Languages]. It can be left out if Filename has one of their extensions.
	Language string `json:"language,omitempty"`
	Filename string `json:"filename,omitempty"`
	Source   string `json:"source,omitempty"`
	// Command is a program and its arguments. Beside Source, it is the arguments alone.
	Command []string `json:"command,omitempty"`
	// Stdin and Expected stand for the one case of a request that has no Cases.
	Stdin    string  `json:"stdin,omitempty"`
	Expected *string `json:"expected,omitempty"`
	Cases    []Case  `json:"cases,omitempty"`
	// Tolerance is by how much a number may differ from the expected one, absolutely or relative to it.
	Tolerance float64 `json:"tolerance,omitempty"`
	// Input, if set, is read in place of Stdin.
	Input io.Reader `json:"-"`
}

// Case is one test. Each has a new sandbox.
type Case struct {
	Stdin string `json:"stdin,omitempty"`
	// Expected is compared with stdout, but for trailing white space. If it is nil, any output is right.
	Expected *string `json:"expected,omitempty"`
}

// ExecRequest is a command for a sandbox that exists.
type ExecRequest struct {
	Command []string `json:"command"`
	// Env has further variables, each as NAME=value.
	Env   []string `json:"env,omitempty"`
	Stdin string   `json:"stdin,omitempty"`
	// TimeoutMS ends the command, with the verdict "timeout", and leaves the sandbox alive.
	TimeoutMS int64 `json:"timeout_ms,omitempty"`
	// Input, if set, is read in place of Stdin.
	Input io.Reader `json:"-"`
}
