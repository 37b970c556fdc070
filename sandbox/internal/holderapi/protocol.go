// Package holderapi is the protocol of a lasting sandbox's holder, which is the parent of its processes.
//
// A connection carries one [Request] and its [Reply], as frames of package wire. After a Start or an Attach come the
// process's events, each with its output as the frame's bytes. After an OpenFiles it is a file server's stdio.
// A holder outlives an upgrade of the service, so fields may be added and none may change.
package holderapi

import (
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/wire"
)

// Operation says what a request asks for.
type Operation string

// The operations. [Client] describes each.
const (
	Start      Operation = "start"
	Attach     Operation = "attach"
	List       Operation = "list"
	Input      Operation = "input" // the frame's bytes are the input
	CloseInput Operation = "close_input"
	Signal     Operation = "signal"
	Resize     Operation = "resize"
	OpenFiles  Operation = "open_files"
)

// Request has the fields that its operation needs.
type Request struct {
	Operation Operation        `json:"operation"`
	Command   *lasting.Command `json:"command,omitempty"`
	PID       int              `json:"pid,omitempty"`
	Offset    int64            `json:"offset,omitempty"`
	Signal    int              `json:"signal,omitempty"`
	Size      lasting.Size     `json:"size,omitzero"`
	User      string           `json:"user,omitempty"`
}

// Reply has a failure, or else what the operation gives. A List is answered with a reply for each process,
// and then one with none.
type Reply struct {
	Failure *wire.Failure    `json:"failure,omitempty"`
	Process *lasting.Process `json:"process,omitempty"`
}

// FromNow is the offset that leaves out all that a process has printed so far.
const FromNow = -1
