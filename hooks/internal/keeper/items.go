package keeper

import (
	"hardened/internal/fdpass"
	"iter"
	"net"

	"golang.org/x/sys/unix"
)

// store has items by owner and name.
type store map[string]map[string]item

// apply takes over the message's descriptors.
func (s store) apply(m message) {
	if m.verb == drop && m.name == "" {
		for _, old := range s[m.owner] {
			fdpass.CloseAll(old.fds)
		}
		delete(s, m.owner)
	}
	fdpass.CloseAll(s[m.owner][m.name].fds)
	switch delete(s[m.owner], m.name); {
	case m.verb == put && s[m.owner] == nil:
		s[m.owner] = map[string]item{m.name: m.item}
	case m.verb == put:
		s[m.owner][m.name] = m.item
	case len(s[m.owner]) == 0:
		delete(s, m.owner)
	}
}

// applyCopy leaves the descriptors to the caller. An item whose descriptors cannot all be copied is left out.
func (s store) applyCopy(m message) {
	var copies []int
	for _, fd := range m.fds {
		duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			fdpass.CloseAll(copies)
			m.verb = drop
			break
		}
		copies = append(copies, duplicate)
	}
	m.fds = copies
	s.apply(m)
}

func (s store) empty() {
	for owner := range s {
		s.apply(message{verb: drop, owner: owner})
	}
}

func (s store) messages() iter.Seq[message] {
	return func(yield func(message) bool) {
		for owner, items := range s {
			for name, each := range items {
				if !yield(message{put, owner, name, each}) {
					return
				}
			}
		}
	}
}

// send passes on every item, and then why the other side is getting them.
func (s store) send(line *net.UnixConn, cause string) error {
	for m := range s.messages() {
		if err := m.send(line); err != nil {
			return err
		}
	}
	return message{verb: over, item: item{data: []byte(cause)}}.send(line)
}

func receiveStore(line *net.UnixConn) (s store, cause string, err error) {
	for s = (store{}); ; {
		m, err := receive(line)
		if err != nil {
			s.empty()
			return nil, "", err
		}
		if m.verb == over {
			return s, string(m.data), nil
		}
		s.apply(m)
	}
}
