// Package record defines what hardened stores and reports about containers.
package record

import (
	"hardened/policy"
	"strings"
	"time"
)

// Container identifies one life of a container. An engine may reuse an id, as on a restart.
type Container struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created,omitzero"`
	Profile string    `json:"profile"`
	// Name is the engine's name for the container, or its name within its pod.
	Name string `json:"name,omitempty"`
	// Pod is "namespace/name".
	Pod string `json:"pod,omitempty"`
	// Step is the command of a build's step, with only the names of its programs. The Name is then [BuildName].
	Step string `json:"step,omitempty"`
	// Owner is the name of the sandbox service's caller who asked for it.
	Owner string `json:"owner,omitempty"`
}

// BuildName is the name that all steps of builds share.
const BuildName = "build"

// Query returns a name by which `hardened why` and `hardened allow` find the container.
func (c Container) Query() string {
	if c.Name == "" || c.Step != "" {
		return c.ID
	}
	return strings.TrimPrefix(c.Pod+"/"+c.Name, "/")
}

// Verdict says how a container ended.
type Verdict string

// The verdicts. Later releases may add more.
const (
	Running         Verdict = "running"
	Exited          Verdict = "exited"
	Signaled        Verdict = "signaled"
	Timeout         Verdict = "timeout"
	CPUExceeded     Verdict = "cpu_exceeded"
	MemoryExceeded  Verdict = "memory_exceeded"
	DiskExceeded    Verdict = "disk_exceeded"
	OutputExceeded  Verdict = "output_exceeded"
	UploadExceeded  Verdict = "upload_exceeded"
	PolicyViolation Verdict = "policy_violation"
	// Refused is for a container that was never created.
	Refused Verdict = "refused"
	// MonitorLost is for a container whose monitor ended before it did.
	MonitorLost Verdict = "monitor_lost"
)

// Risk sums up a container's indicators.
type Risk string

// The risk levels. Later releases may add more.
const (
	LowRisk    Risk = "low"
	MediumRisk Risk = "medium"
	HighRisk   Risk = "high"
)

// Report is all that is known of a container so far.
type Report struct {
	Container
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	// Cause says what it was refused or killed for, and Fix what would have prevented that. Hint is Fix in words.
	Cause policy.Code `json:"cause,omitempty"`
	Fix   *policy.Fix `json:"fix,omitempty"`
	Hint  string      `json:"hint,omitempty"`
	// Signal is the number of the one that ended the first process, if any did.
	Signal int `json:"signal,omitempty"`
	// ExitCode is as a shell gives it, 128 more than the signal if there was one. It is nil if unknown.
	ExitCode   *int           `json:"exit_code"`
	Risk       Risk           `json:"risk"`
	Indicators []Indicator    `json:"indicators"`
	Denials    []Denial       `json:"denials"`
	Usage      Usage          `json:"usage"`
	Limits     *policy.Limits `json:"limits,omitempty"`
	// Absent are calls that failed as on a kernel without them. Programs probe for these, and most do without.
	Absent []Denial `json:"absent,omitempty"`
	// Elevations are possible only under permit.new_privileges.
	Elevations []Elevation `json:"elevations,omitempty"`
	Egress
	// Behaviour is nil unless the profile learns.
	Behaviour *Behaviour `json:"behaviour,omitempty"`
	// Holding is nil once the container has ended.
	Holding *Holding `json:"holding,omitempty"`
	// Changes are those that policy made to the request.
	Changes []policy.Change `json:"changes,omitempty"`
	// Caller is who asked for the container.
	Caller policy.Caller `json:"caller,omitzero"`
}

// RefusedReport returns the report on a container that was never created.
func RefusedReport(container Container, refusal *policy.Refusal) Report {
	report := NewReport(container, Refused, "refused "+refusal.What+": "+refusal.Why)
	report.Cause = refusal.Code
	report.Fix = refusal.Fix
	report.Hint = refusal.Hint
	return report
}

// NewReport returns a report that has nothing but its verdict.
func NewReport(container Container, verdict Verdict, reason string) Report {
	return Report{
		Container: container, Verdict: verdict, Reason: reason,
		Risk: LowRisk, Indicators: []Indicator{}, Denials: []Denial{},
	}
}

// The severities of an indicator.
const (
	LowSeverity      = "low"
	MediumSeverity   = "medium"
	HighSeverity     = "high"
	CriticalSeverity = "critical"
)

// Indicator is a sign of an attack.
type Indicator struct {
	Pattern  string `json:"pattern"`
	Severity string `json:"severity"`
	Evidence string `json:"evidence"`
}

// DenialKind says which layer denied something.
type DenialKind string

// The kinds of denial. Later releases may add more.
const (
	SyscallDenial DenialKind = "syscall"
	NetworkDenial DenialKind = "network"
	DNSDenial     DenialKind = "dns"
	// ExecDenial is a program or a command that did not run, or not to its end.
	ExecDenial  DenialKind = "exec"
	WriteDenial DenialKind = "write"
	// RequestDenial is an HTTP request to a host that is allowed.
	RequestDenial DenialKind = "request"
	// CredentialDenial is a placeholder that left without being swapped.
	CredentialDenial DenialKind = "credential"
)

// Denial is something that a container tried and was not given.
type Denial struct {
	Kind  DenialKind `json:"kind"`
	What  string     `json:"what"`
	Count uint64     `json:"count"`
	// Hint is Fix in words.
	Hint string `json:"hint"`
	// Code is finer than Kind, and Subject is the call, path, host or key that it is about.
	// These three are missing from the records of the first release.
	Code    policy.Code `json:"code,omitempty"`
	Subject string      `json:"subject,omitempty"`
	// Fix is what would permit it, or says why nothing can.
	Fix policy.FixValue `json:"fix,omitzero"`
}

// Elevation is a setuid or setgid program that ran as its owner or its group. It is no sign of an attack.
type Elevation struct {
	// Program is its path, as its first caller wrote it. It is empty for all those past the first 16.
	Program  string `json:"program,omitempty"`
	IsSetgid bool   `json:"setgid,omitempty"`
	Count    uint64 `json:"count"`
}

// Usage is what a container has consumed since it was started.
type Usage struct {
	WallMS           int64 `json:"wall_ms"`
	CPUMS            int64 `json:"cpu_ms"`
	MemoryPeakBytes  int64 `json:"memory_peak_bytes"`
	DiskWrittenBytes int64 `json:"disk_written_bytes"`
	// OutputBytes is known only where the profile limits or filters output.
	OutputBytes int64 `json:"output_bytes,omitempty"`
	Execs       int64 `json:"execs,omitempty"`
	// UploadBytes includes what limits.upload has stopped.
	UploadBytes int64 `json:"upload_bytes,omitempty"`
}

// Holding is what a running container has at one moment.
type Holding struct {
	// MemoryBytes is its working set, without the page cache.
	MemoryBytes int64 `json:"memory_bytes"`
	Processes   int64 `json:"processes"`
	Threads     int64 `json:"threads"`
	// OpenFiles is summed over its processes.
	OpenFiles int64 `json:"open_files"`
	IsPaused  bool  `json:"paused,omitempty"`
}
