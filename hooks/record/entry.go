package record

import (
	"hardened/policy"
	"time"
)

// Version is the format of the entries that this release writes.
const Version = 1

// Event is what an entry records.
type Event string

// The events. Later releases may add more, and readers should skip those that they do not know.
const (
	EventCreate Event = "create" // with Program, Limits and Changes
	EventStart  Event = "start"
	EventExec   Event = "exec" // with Program
	EventPause  Event = "pause"
	EventResume Event = "resume"
	EventUpdate Event = "update" // with Limits
	// EventRefusal has a Note. For a refused create it also has a Report.
	EventRefusal Event = "refusal"
	// EventDenial is the first of its kind for a container. The report at its end has the count.
	EventDenial    Event = "denial"
	EventIndicator Event = "indicator"
	EventKill      Event = "kill" // with a Note
	EventEnd       Event = "end"  // with a Report
	EventDelete    Event = "delete"
	// EventElevation is the first run of a program that gained a privilege. The report at the end has the count.
	EventElevation Event = "elevation"
	// EventEgress has a Note about a change to what a running container may reach, or about its gate.
	EventEgress Event = "egress"
	// EventUnlisted is the first use of a destination that passed only because network.unlisted is "record".
	EventUnlisted Event = "unlisted" // with Traffic
	// EventAsk is a connection that is held for the operator's answer.
	EventAsk Event = "ask" // with a Request
	// EventCall has a Note about what a caller of the sandbox service has done with a lasting sandbox.
	EventCall Event = "call"
	// EventMonitor has a Note about the monitor or the log, and no container.
	EventMonitor Event = "monitor"
)

// Entry is one line of the audit log.
type Entry struct {
	Version  int       `json:"version"`
	Sequence uint64    `json:"seq"`
	Time     time.Time `json:"time"`
	Event    Event     `json:"event"`

	Container *Container `json:"container,omitempty"`
	// Program is the first word of a command. Its arguments may hold secrets, and are not kept.
	Program string `json:"program,omitempty"`
	// Scope is the tool scope of an exec.
	Scope     string          `json:"scope,omitempty"`
	Limits    *policy.Limits  `json:"limits,omitempty"`
	Changes   []policy.Change `json:"changes,omitempty"`
	Denial    *Denial         `json:"denial,omitempty"`
	Indicator *Indicator      `json:"indicator,omitempty"`
	Elevation *Elevation      `json:"elevation,omitempty"`
	Traffic   *Traffic        `json:"traffic,omitempty"`
	Request   *Request        `json:"request,omitempty"`
	Report    *Report         `json:"report,omitempty"`
	Note      string          `json:"note,omitempty"`
	// RetiredThrough is the last entry of the files that the log has just removed.
	RetiredThrough uint64 `json:"retired_through,omitempty"`

	// Previous is the Hash of the entry before, or empty for the first.
	Previous string `json:"prev"`
	// Hash is the SHA-256, in hex, of the line's bytes up to the comma before this field.
	Hash string `json:"hash,omitempty"`
}
