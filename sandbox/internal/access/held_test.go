package access

import (
	"errors"
	"hardened/sandbox"
	"testing"
)

func TestACallersStreamsShareABoundOnMemory(t *testing.T) {
	quotas := NewQuotas(nil, Quota{Requests: 1})
	first, _ := stream(t, quotas, alice, nil)
	second, _ := stream(t, quotas, alice, nil)
	bobs, _ := stream(t, quotas, bob, nil)
	if err := errors.Join(first.Hold(MaxHeld-1), second.Hold(1), bobs.Hold(MaxHeld)); err != nil {
		t.Errorf("at the bound: %v", err)
	}
	if err := second.Hold(1); !errors.Is(err, sandbox.ErrBusy) {
		t.Errorf("past the bound: %v", err)
	}
	first.Close()
	if err := second.Hold(MaxHeld - 1); err != nil {
		t.Errorf("after a stream's end: %v", err)
	}
}

func TestAClosedRequestTakesNoStream(t *testing.T) {
	quotas := NewQuotas(nil, Quota{Requests: 1, Streams: 1})
	late := admit(t, quotas, alice, nil)
	late.Close()
	if _, err := late.Stream(t.Context()); err == nil {
		t.Error("it has become a stream")
	}
	stream(t, quotas, alice, nil)
}
