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

func (ls *Listeners) channel(token string) chan Listener {
	channel, _ := ls.pending.LoadOrStore(token, make(chan Listener))
	return channel.(chan Listener)
}

// Offer waits for a registration to collect a listener, and drops it if none does.
func (ls *Listeners) Offer(l Listener) {
	defer ls.pending.Delete(l.Metadata)
	select {
	case ls.channel(l.Metadata) <- l:
	case <-time.After(monitorapi.Timeout):
		l.Drop()
	}
}

// Collect waits for a container's first listener.
func (ls *Listeners) Collect(token string) (Listener, error) {
	defer ls.pending.Delete(token)
	select {
	case l := <-ls.channel(token):
		return l, nil
	case <-time.After(monitorapi.Timeout / 3):
		return Listener{}, errors.New("the container's seccomp listener did not arrive")
	}
}
