// Package instance is one sandbox: its commands, its files and its verdict.
package instance

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"hardened/hooks/record"
	"hardened/policy"
	"hardened/runtime"
	"hardened/sandbox/internal/workdir"
	"time"
)

// Instance is a sandbox. It is never used by two callers, and never restarted.
type Instance interface {
	// ID cannot be guessed. It is also the sandbox's id in the audit log.
	ID() string
	Profile() *policy.Profile
	Limits() policy.Limits
	Files() *workdir.Dir
	// Start starts the budgets. It comes before the first command.
	Start(owner string, _ policy.Allowance, _ *policy.Origin) error
	// Run takes one command at a time. It returns the command's report, or the sandbox's if that ended first.
	Run(context.Context, runtime.Command) (record.Report, error)
	// Ended is closed once the sandbox has ended.
	Ended() <-chan struct{}
	// Wait waits for the sandbox to end, and returns what the monitor recorded.
	Wait() (record.Report, error)
	// Remove ends the sandbox, and leaves nothing of it but its records.
	Remove()
	// RemoveIdle is Remove for one that went unused for so long, which its verdict then says.
	RemoveIdle(time.Duration)
}

// NewID returns an id that cannot be guessed, and that fits into a host name.
func NewID() string {
	random := make([]byte, 16)
	_, _ = rand.Read(random) // it never fails
	return hex.EncodeToString(random)
}

// HasEnded does not wait.
func HasEnded(sandbox Instance) bool {
	select {
	case <-sandbox.Ended():
		return true
	default:
		return false
	}
}
