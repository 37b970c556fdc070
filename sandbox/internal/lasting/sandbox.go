package lasting

import (
	"hardened/hooks/record"
	"hardened/policy"
	"time"
)

// Spec asks for a sandbox. It can tighten the profile, and add only what the profile lets a container request.
type Spec struct {
	// Template is the name of one, or the id or the name of a snapshot. The default is "base".
	Template string `json:"template,omitempty"`
	// Profile is by default the template's, or that of the sandbox from which the snapshot was taken.
	Profile     string                `json:"profile,omitempty"`
	MemoryBytes int64                 `json:"memory_bytes,omitempty"`
	CPUMS       int64                 `json:"cpu_ms,omitempty"`
	WallMS      int64                 `json:"wall_ms,omitempty"`
	Network     policy.NetworkMode    `json:"network,omitempty"`
	Filesystem  policy.FilesystemMode `json:"filesystem,omitempty"`
	// Allow has further destinations, from among the profile's may_request. Deny takes destinations away.
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	Keys  []Key    `json:"keys,omitempty"`
	// Env has variables for every process.
	Env map[string]string `json:"env,omitempty"`
	// Metadata is the caller's own, and means nothing to the service.
	Metadata map[string]string `json:"metadata,omitempty"`
	// TimeoutMS is how soon it expires. A sandbox without one ends when it has been idle for sandbox.idle_time.
	TimeoutMS int64 `json:"timeout_ms,omitempty"`
	// PausesOnExpiry has it paused and not ended, and ResumesOnUse has a command, a file or a port resume it.
	PausesOnExpiry bool `json:"pause_on_expiry,omitempty"`
	ResumesOnUse   bool `json:"resume_on_use,omitempty"`
}

// Key is a secret that the gate puts into a sandbox's HTTPS requests, and that the sandbox never sees.
type Key struct {
	// Env is the variable for its placeholder. Without one, the header of every request is set to the value.
	Env   string `json:"env,omitempty"`
	Value string `json:"value"`
	// Hosts must also be allowed.
	Hosts []string `json:"hosts"`
	// Header is by default Authorization.
	Header string `json:"header,omitempty"`
}

// State is where a sandbox is in its life.
type State string

// The states.
const (
	Running State = "running"
	Paused  State = "paused"
	Ended   State = "ended"
)

// Sandbox describes one.
type Sandbox struct {
	// ID cannot be guessed. It is also the sandbox's id in the audit log.
	ID       string            `json:"id"`
	Owner    Owner             `json:"owner"`
	Template string            `json:"template"`
	Profile  string            `json:"profile"`
	Limits   policy.Limits     `json:"limits"`
	Metadata map[string]string `json:"metadata,omitempty"`
	State    State             `json:"state"`
	Created  time.Time         `json:"created"`
	// Expires is zero unless it runs and has a timeout. It is never after the Deadline.
	Expires time.Time `json:"expires,omitzero"`
	// Deadline is when it will have spent its wall_time, if it runs from now on. It is zero without that budget.
	Deadline       time.Time `json:"deadline,omitzero"`
	PausesOnExpiry bool      `json:"pause_on_expiry,omitempty"`
	ResumesOnUse   bool      `json:"resume_on_use,omitempty"`
	// End is nil until it has ended.
	End *End `json:"end,omitempty"`
}

// End says why a sandbox has ended, as its record in the audit log does.
type End struct {
	Time    time.Time      `json:"time"`
	Verdict record.Verdict `json:"verdict"`
	// Cause is "idle", "expired", "killed" if a caller did that, or else what the monitor killed it for.
	Cause  policy.Code `json:"cause,omitempty"`
	Reason string      `json:"reason"`
	Hint   string      `json:"hint,omitempty"`
	// HasFiles means that a snapshot can still save them.
	HasFiles bool `json:"kept_files,omitempty"`
}

// Snapshot is the files of a sandbox at one moment. It has no memory and no process.
type Snapshot struct {
	ID        string    `json:"id"`
	Name      string    `json:"name,omitempty"`
	Owner     Owner     `json:"owner"`
	SandboxID string    `json:"sandbox_id"`
	Template  string    `json:"template"`
	Profile   string    `json:"profile"`
	Created   time.Time `json:"created"`
	Bytes     int64     `json:"bytes"`
}

// Template is a root filesystem that the operator offers.
type Template struct {
	Name string `json:"name"`
	// Image is empty for the machine's toolchain.
	Image   string `json:"image,omitempty"`
	Profile string `json:"profile"`
}
