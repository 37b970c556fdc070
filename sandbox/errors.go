package sandbox

import (
	"errors"
	"hardened/sandbox/internal/errkind"
)

// The kinds of error that a caller causes, for [errors.Is]. Any other error is the service's own, or the context's.
var (
	// ErrInvalid is for a request that makes no sense (400).
	ErrInvalid error = errkind.Invalid
	// ErrForbidden is for one that policy refuses (403). The error wraps a [hardened/policy.Refusal], if there is one.
	ErrForbidden error = errkind.Forbidden
	// ErrNotFound is for a sandbox or a file that is not there (404).
	ErrNotFound error = errkind.NotFound
	// ErrEnded is for a sandbox that was killed or has crashed (409). Its files can be fetched until it is destroyed.
	ErrEnded error = errkind.Ended
	// ErrTooLarge is for a request or a file past its bound (413).
	ErrTooLarge error = errkind.TooLarge
	// ErrBusy is for a full queue, too many sandboxes, or one that is running a command already (429).
	ErrBusy error = errkind.Busy
)

var errClosed = errors.New("the sandbox service is shutting down")
