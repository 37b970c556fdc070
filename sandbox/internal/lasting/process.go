package lasting

import "time"

// Command asks for a process.
type Command struct {
	// Args are the program, which is looked up in the PATH, and its arguments.
	Args []string `json:"command"`
	// Env adds to the sandbox's variables.
	Env map[string]string `json:"env,omitempty"`
	// User is a name or a number, and by default "user".
	User string `json:"user,omitempty"`
	// Dir is by default the user's home. It may begin with ~, or be relative to the home.
	Dir string `json:"cwd,omitempty"`
	// HasStdin keeps its stdin open for input. Otherwise that is empty.
	HasStdin bool `json:"stdin,omitempty"`
	// Terminal gives it one of that size, in place of three pipes.
	Terminal *Size `json:"terminal,omitempty"`
	// TimeoutMS is how soon it is killed, with its session. The time of a pause does not count.
	TimeoutMS int64 `json:"timeout_ms,omitempty"`
	// Tag is the caller's own name for it.
	Tag string `json:"tag,omitempty"`
}

// Size is a terminal's, in characters.
type Size struct {
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}

// Process describes one that a caller has started.
type Process struct {
	// PID is its id within the sandbox.
	PID int `json:"pid"`
	Command
	Started time.Time `json:"started"`
	// Exit is nil while it runs.
	Exit *Exit `json:"exit,omitempty"`
}

// Exit says how a process ended.
type Exit struct {
	// Code is as a shell gives it: 128 more than the signal, if there was one.
	Code   int `json:"code"`
	Signal int `json:"signal,omitempty"`
	// IsTimedOut means that it was killed at its time limit.
	IsTimedOut bool `json:"timed_out,omitempty"`
	// IsOutOfMemory means that it, or a child whose code it passed on, was killed for lack of memory.
	IsOutOfMemory bool `json:"out_of_memory,omitempty"`
}

// Stream names one of a process's outputs.
type Stream string

// The streams. A process has either the first two or the last.
const (
	Stdout   Stream = "stdout"
	Stderr   Stream = "stderr"
	Terminal Stream = "terminal"
)

// Output is a piece of what a process has printed. It can end within a character.
type Output struct {
	Stream Stream `json:"stream"`
	// Offset counts the bytes before it, of all streams together. A gap means that those are no longer kept.
	Offset int64  `json:"offset"`
	Data   []byte `json:"base64"`
}

// Event is either output, or the exit, which comes last.
type Event struct {
	Output *Output `json:"output,omitempty"`
	Exit   *Exit   `json:"exit,omitempty"`
}
