// Package files is the protocol of the file server in a lasting sandbox, and its client. The sandbox can take the
// server over, so the client believes nothing that could harm its own process or mislead it about paths.
//
// A connection carries one [Request] after another, as frames of package wire. A [Reply] with a failure ends any
// answer. A sandbox outlives an upgrade of the service, so fields may be added and none may change.
package files

import (
	"hardened/sandbox/internal/lasting"
	"syscall"
)

// Operation says what a request asks for.
type Operation string

// The operations. The answer is a reply with the file, unless more is said here.
const (
	Stat       Operation = "stat"
	MakeFolder Operation = "make_folder"
	MakeLink   Operation = "make_link"
	Move       Operation = "move"
	// Ping and Remove get an empty reply.
	Ping   Operation = "ping"
	Remove Operation = "remove"
	// Read goes on with frames of bytes, as many bytes as the file's size.
	Read Operation = "read"
	// Write first gets an empty reply. The client then sends frames of bytes, and an empty one.
	Write Operation = "write"
	// List goes on with a reply for each file in the folder, and an empty one.
	List Operation = "list"
	// Watch goes on with a reply for each change, until the connection ends.
	Watch Operation = "watch"
)

// ChunkSize is how much of a file is sent in one frame. The client takes no larger frame of any kind.
const ChunkSize = 256 << 10

// Request has the fields that its operation needs. Paths are bytes, since they need not be UTF-8.
type Request struct {
	Operation Operation `json:"operation"`
	Path      []byte    `json:"path,omitempty"`
	// Target is a link's, or a move's.
	Target      []byte  `json:"target,omitempty"`
	Mode        *uint32 `json:"mode,omitempty"`
	Depth       int     `json:"depth,omitempty"`
	IsRecursive bool    `json:"recursive,omitempty"`
}

// Reply has at most one of its fields.
type Reply struct {
	Failure *Failure        `json:"failure,omitempty"`
	File    *lasting.File   `json:"file,omitempty"`
	Change  *lasting.Change `json:"change,omitempty"`
}

// Failure is not [hardened/sandbox/internal/wire.Failure], whose sender chooses the kind and can add a refusal.
type Failure struct {
	Errno  syscall.Errno `json:"errno"`
	Reason string        `json:"reason"`
}
