// Package monitorapi is the protocol between the runtime and the monitor, and its client.
// A connection carries one JSON request and one JSON response.
package monitorapi

import (
	"hardened/hooks/record"
	"hardened/policy"
	"strings"
	"syscall"
	"time"
)

// The versions of the protocol. A request has the oldest whose monitors cannot misread it, so that a new runtime
// works under the last release's monitor.
const (
	// Version is the newest.
	Version = 5
	// uploadVersion is the first whose monitors enforce limits.upload.
	uploadVersion = 5
	// needsVersion is the first whose monitors refuse a registration with a need that they do not know.
	needsVersion = 4
	// usualVersion is that of a request which needs no later one.
	usualVersion = 3
	// OldestVersion is still understood, since a shim outlives the upgrade of the monitor.
	OldestVersion = 2
)

// Operation is what a request asks for.
type Operation string

// The operations. A step in a container's life is recorded before it is acknowledged.
const (
	// Register carries InitFile, the container's TerminationLogFile if it has one, and each of its rulesets.
	Register Operation = "register"
	// Relay carries the two ends of each of a process's OutputFiles.
	Relay  Operation = "relay"
	Pause  Operation = "pause"
	Resume Operation = "resume"
	Start  Operation = "start"
	// Exec is answered with the container's rulesets, if it has any.
	Exec   Operation = "exec"
	Update Operation = "update"
	Delete Operation = "delete"
	// Launch is Exec and Relay in one, for a container whose first process is the launcher.
	Launch Operation = "launch"
	// Return tells how a launched command ended, and is answered with the report as of then.
	Return Operation = "return"
	// Withdraw gives back the ticket of an exec that did not start.
	Withdraw Operation = "withdraw"
	// Kill is for a container that the runtime can no longer find, or gives up for a Reason.
	Kill Operation = "kill"
	// AwaitEnd is answered once the container's ending is on record.
	AwaitEnd Operation = "await-end"

	RefuseCreate Operation = "refuse-create"
	RefuseExec   Operation = "refuse-exec"
	RefuseUpdate Operation = "refuse-update"

	// NoteCall records its Reason, which says what a caller of the sandbox service has done with the container.
	NoteCall Operation = "note-call"

	// List asks for the reports of the running containers that match a query.
	List Operation = "list"
	// ChangeEgress is for the one running container that a query means.
	ChangeEgress Operation = "change-egress"
	// DenyEgress is too. It is an operation of its own, since an older monitor would take a new field for an allow.
	DenyEgress Operation = "deny-egress"
)

// Request is a message to the monitor.
type Request struct {
	Version   int       `json:"version"`
	Operation Operation `json:"operation"`
	// Token names one life of a container. It is also the metadata of its seccomp listeners.
	Token     string           `json:"token,omitempty"`
	Container record.Container `json:"container"`

	Registration *Registration   `json:"registration,omitempty"`
	Program      string          `json:"program,omitempty"`
	Limits       *policy.Limits  `json:"limits,omitempty"`
	Changes      []policy.Change `json:"changes,omitempty"`
	Refusal      *policy.Refusal `json:"refusal,omitempty"`
	Query        string          `json:"query,omitempty"`
	EgressChange *EgressChange   `json:"egress_change,omitempty"`
	Return       *Returned       `json:"return,omitempty"`
	// Origin comes with the Start of a container that was prepared before its request was known.
	Origin *policy.Origin `json:"origin,omitempty"`
	// Reason says why the runtime asks for a Kill.
	Reason string `json:"reason,omitempty"`
	// Dismissal takes the place of the Reason for a Kill that is no failure. An older monitor goes by the Reason.
	Dismissal *Dismissal `json:"dismissal,omitempty"`
	// Ticket names one exec. Its listener has the metadata "token/ticket".
	Ticket string `json:"ticket,omitempty"`
	// Scope is the tool scope of an exec.
	Scope string `json:"scope,omitempty"`
	// IsFirst means that a relay is for the first process.
	IsFirst bool  `json:"is_first,omitempty"`
	Files   Files `json:"files,omitempty"`
}

// Returned is the end of a launched command, and of all that it started.
type Returned struct {
	Status syscall.WaitStatus `json:"status"`
	// Overran is the caller's own time limit, if the command was killed for that.
	Overran time.Duration `json:"overran_ns,omitempty"`
	// IsLast ends the container, with the command's verdict.
	IsLast bool `json:"is_last,omitempty"`
	// Idle is sandbox.idle_time, if no command ran and the container is ended for that.
	Idle time.Duration `json:"idle_ns,omitempty"`
}

// Dismissal says why a sandbox is ended that has done nothing wrong.
type Dismissal struct {
	// Cause is "idle" or "expired" After so long, or "killed" By a caller.
	Cause policy.Code   `json:"cause"`
	After time.Duration `json:"after_ns,omitempty"`
	By    string        `json:"by,omitempty"`
}

// EgressChange is an operator's allow, revoke or deny.
type EgressChange struct {
	Destination string        `json:"destination"`
	For         time.Duration `json:"for_ns,omitempty"`
	IsRevoke    bool          `json:"revoke,omitempty"`
	// Operator is the name of the sandbox service's caller who has answered a request.
	Operator string `json:"operator,omitempty"`
}

// Registration is what the monitor needs to take charge of a container.
type Registration struct {
	Profile *policy.Profile `json:"profile"`
	Egress  policy.Egress   `json:"egress"`
	// Cgroup is the container's folder in the cgroup v2 hierarchy.
	Cgroup string `json:"cgroup"`
	// MemoryCgroup and TasksCgroup differ from Cgroup on a hybrid node.
	MemoryCgroup string            `json:"memory_cgroup"`
	TasksCgroup  string            `json:"tasks_cgroup"`
	Task         policy.Task       `json:"task,omitzero"`
	Allowlists   policy.Allowlists `json:"allowlists,omitempty"`
	// HasNoListener means that the request's own filter kills for every watched call.
	HasNoListener bool `json:"has_no_listener,omitempty"`
	// Needs names the features that the monitor must enforce. [Call] fills it in.
	Needs []string `json:"needs,omitempty"`
}

// Response is the monitor's answer.
type Response struct {
	Error   string          `json:"error,omitempty"`
	Reports []record.Report `json:"reports,omitempty"`
	// Refusal is set if the error is one, which the monitor has then recorded.
	Refusal *policy.Refusal `json:"refusal,omitempty"`
	// IsUnknown means that the error is [ErrUnknownContainer].
	IsUnknown bool  `json:"is_unknown,omitempty"`
	Files     Files `json:"files,omitempty"`
}

// Match says how a query names a container.
type Match int

// The ways to match, the weakest first.
const (
	NoMatch Match = iota
	// ByPrefix is also for a pod's name without its namespace. Either counts only if it fits nothing else.
	ByPrefix
	// ByPod matches any container of the pod.
	ByPod
	Exactly
)

// Matches compares a container with an id, a prefix of one, its name,
// "pod", "namespace/pod" or "namespace/pod/container".
func Matches(c record.Container, query string) Match {
	switch {
	case query == c.ID, c.Name != "" && strings.TrimPrefix(query, "/") == strings.TrimPrefix(c.Pod+"/"+c.Name, "/"):
		return Exactly
	case c.Pod != "" && query == c.Pod:
		return ByPod
	case strings.HasPrefix(c.ID, query), strings.HasSuffix(c.Pod, "/"+query):
		return ByPrefix
	}
	return NoMatch
}
