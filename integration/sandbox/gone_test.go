package sandbox

import (
	"context"
	"hardened/sandbox"
	"testing"
)

func TestACallerThatHasGoneGetsNoSandbox(t *testing.T) {
	s := newService(t, "[sandbox]\nsandboxes = 1")
	gone, leave := context.WithCancel(t.Context())
	leave()
	_, err := s.Create(gone, sandbox.Confinement{})
	expectError(t, err, context.Canceled, "")
	expectEqual(t, len(s.Sandboxes()), 0)
	s.under("judge")
}
