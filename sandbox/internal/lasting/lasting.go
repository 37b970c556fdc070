// Package lasting describes lasting sandboxes: ordinary containers with a root on disk, which outlive the service.
// It has only types, so that the Go client can share them.
package lasting

import (
	"context"
	"hardened/hooks/record"
	"net"
	"time"
)

// What a sandbox has, unless its request says otherwise.
const (
	DefaultTemplate = "base"
	DefaultProfile  = "workspace"
	DefaultUser     = "user"
	Home            = "/home/" + DefaultUser
)

// Owner is on whose behalf a [Backend] acts.
type Owner struct {
	// Name is the caller's, and is what the audit log has.
	Name string `json:"name"`
	// IsOperator means that it may use everyone's sandboxes and snapshots, and has no quota.
	IsOperator bool `json:"operator,omitempty"`
}

// Backend is the lasting sandboxes as one owner sees them. Another's sandbox or snapshot does not exist for it.
// A caller's mistakes are errors with an [hardened/sandbox/internal/errkind.Kind].
type Backend interface {
	Templates(context.Context) ([]Template, error)
	Create(context.Context, Spec) (Sandbox, error)
	// Get and List also describe a sandbox that has lately ended. They keep none from being idle.
	Get(ctx context.Context, id string) (Sandbox, error)
	List(context.Context) ([]Sandbox, error)
	// Report is the monitor's, with the usage and what was denied.
	Report(ctx context.Context, id string) (record.Report, error)
	// Samples has the recent ones, the oldest first. The last is taken now.
	Samples(ctx context.Context, id string) ([]Sample, error)
	// Pause and Resume change nothing of a sandbox that is in that state already.
	Pause(ctx context.Context, id string) (Sandbox, error)
	Resume(ctx context.Context, id string) (Sandbox, error)
	// SetTimeout has a sandbox expire after so long from now.
	SetTimeout(ctx context.Context, id string, timeout time.Duration) (Sandbox, error)
	// Kill ends a sandbox, and removes its files.
	Kill(ctx context.Context, id string) error

	// Snapshot saves a sandbox's files. The name is optional, and means the owner's newest snapshot that has it.
	Snapshot(ctx context.Context, id, name string) (Snapshot, error)
	Snapshots(context.Context) ([]Snapshot, error)
	RemoveSnapshot(ctx context.Context, idOrName string) error

	// Dial connects to a TCP port on a running sandbox's loopback, or to its holder if that is [HolderPort].
	// The sandbox is not idle until the connection is closed. The connection has a method CloseWrite,
	// and one that comes from the manager is a [syscall.Conn].
	Dial(ctx context.Context, id string, port uint16) (net.Conn, error)
}

// HolderPort stands for the holder, which speaks the protocol of package holderapi.
const HolderPort = 0
