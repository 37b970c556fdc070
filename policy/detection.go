package policy

import "time"

// Detection tunes the detector. Whatever it says, a critical indicator kills.
type Detection struct {
	// Window is how long an event counts towards a pattern, and a pattern towards a kill.
	Window time.Duration `json:"window_ns"`
	// Patterns is how many different ones, of medium severity or above, kill.
	Patterns int `json:"patterns"`
	// Denials is how many different ones pass before repeated_failures is raised.
	Denials int `json:"denials"`
	// WatchedCalls is how many different ones raise syscall_abuse.
	WatchedCalls int `json:"watched_calls"`
	// MemoryPercent and ExecPercent are the shares of the memory cap and of the exec budget
	// past which resource_exhaustion is raised.
	MemoryPercent int `json:"memory_percent"`
	ExecPercent   int `json:"exec_percent"`
	// KillsOnMemory ends a container as soon as its working set passes MemoryPercent.
	KillsOnMemory bool `json:"kills_on_memory,omitempty"`
}

// Output is a profile's rule for what a container prints.
type Output struct {
	// Filter withholds binary content and terminal escapes, and applies Redact.
	Filter bool `json:"filter,omitempty"`
	// Redact are regular expressions, each of which is applied to one line at a time.
	Redact []string `json:"redact,omitempty"`
}
