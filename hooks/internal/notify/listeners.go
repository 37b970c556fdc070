package notify

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/proc"
	"hardened/internal/fdpass"
	"hardened/internal/node/monitorapi"
	"net"
	"sync"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Listener is a seccomp listener, with what libcontainer said of it.
type Listener struct {
	proc.Listener `json:"-"`
	// Metadata is the container's token, and for an exec with a ticket "token/ticket".
	Metadata string `json:"Metadata"`
	PID      int    `json:"PID"`
	// IsEarly means that it came with a create, so that only the runtime is under it until the registration.
	IsEarly bool `json:"IsEarly,omitempty"`

	saved keeper.Bucket
}

// Name is unique on the node.
func (l Listener) Name() string { return fmt.Sprint(l.Metadata, " ", l.PID) }

// Forget has the keeper close its copy.
func (l Listener) Forget() { l.saved.Drop(l.Name()) }

// Drop is for a listener that will not be served. The calls that it would have answered fail with ENOSYS.
func (l Listener) Drop() {
	l.Forget()
	l.Close()
}

// Listeners are the node's. A container's first listener and its registration come by different sockets,
// in either order, and meet here.
type Listeners struct {
	Saved keeper.Bucket

	// pending has a channel for each token whose listener or registration waits for the other.
	pending sync.Map
}

// Receive takes a listener from libcontainer, which sends one for each create and each exec.
func (ls *Listeners) Receive(conn *net.UnixConn) (Listener, error) {
	var process specs.ContainerProcessState
	fds, err := monitorapi.ReceiveDescriptors(conn, &process)
	if err != nil {
		return Listener{}, err
	}
	if len(fds) != 1 {
		fdpass.CloseAll(fds)
		return Listener{}, errors.New("expected one seccomp listener")
	}
	l := Listener{Metadata: process.Metadata, PID: process.Pid, saved: ls.Saved}
	l.IsEarly = process.State.Status == specs.StateCreating
	l.Listener, err = proc.NewListener(fds[0])
	if err == nil {
		l.saved.Put(l.Name(), l, l.FD, l.Memory)
	}
	return l, err
}

// Adopt returns the last monitor's listeners.
func (ls *Listeners) Adopt() (adopted []Listener) {
	for _, name := range ls.Saved.Names() {
		l := Listener{saved: ls.Saved}
		if fds, ok := ls.Saved.Take(name, &l); ok {
			l.Listener = proc.Listener{FD: fds[0], Memory: fds[1]}
			adopted = append(adopted, l)
		}
	}
	return adopted
}

// offer is a listener that waits for its registration. Whoever takes it calls stop first.
type offer struct {
	listener Listener
	stop     func() error
}

func (ls *Listeners) channel(token string) chan offer {
	channel, _ := ls.pending.LoadOrStore(token, make(chan offer))
	return channel.(chan offer)
}

// Offer waits for a registration to collect a listener, and drops it if none does. Meanwhile it answers the runtime:
// without no_new_privs, init is under the late filter well before the create can register it.
func (ls *Listeners) Offer(l Listener) {
	defer ls.pending.Delete(l.Metadata)
	stop := func() error { return nil }
	if l.IsEarly {
		stop = l.ServeMeanwhile(answerEarly)
	}
	select {
	case ls.channel(l.Metadata) <- offer{l, stop}:
	case <-time.After(monitorapi.Timeout):
		_ = stop()
		l.Drop()
	}
}

// Collect waits for a container's first listener.
func (ls *Listeners) Collect(token string) (Listener, error) {
	defer ls.pending.Delete(token)
	select {
	case first := <-ls.channel(token):
		if err := first.stop(); err != nil {
			first.listener.Drop()
			return Listener{}, fmt.Errorf("serve the container's seccomp listener: %w", err)
		}
		return first.listener, nil
	case <-time.After(monitorapi.Timeout / 3):
		return Listener{}, errors.New("the container's seccomp listener did not arrive")
	}
}
