package notify

import (
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/live"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/policy"
	"testing"
	"time"
)

// stalled is a host whose keeper takes nothing until the channel is closed.
type stalled chan struct{}

func (s stalled) Put(string, any, ...int) { <-s }
func (stalled) Now() time.Duration        { return time.Hour }
func (stalled) Kill() error               { return nil }

func TestAnAbsentCallDoesNotWaitForTheKeeper(t *testing.T) {
	host := make(stalled)
	defer close(host)
	state := assess.New(record.Container{}, &policy.Profile{}, policy.Limits{MilliCPUs: 1000}, nil)
	server := NewServer(nil, live.New(state, host, host, nil), nil)
	number, _ := bpf.Arch.Number("io_uring_setup")
	answered := make(chan bool, 1)
	go func() { answered <- server.FailAbsent(proc.Call{Number: number}) }()
	select {
	case isAbsent := <-answered:
		if !isAbsent {
			t.Error("io_uring_setup is not absent")
		}
	case <-time.After(10 * time.Second):
		t.Error("the call still waits")
	}
}
