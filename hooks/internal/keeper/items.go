package keeper

import (
	"hardened/internal/fdpass"
	"net"

	"golang.org/x/sys/unix"
)

// itemSet has items by owner and name.
type itemSet map[string]map[string]item

// apply takes over the message's descriptors.
func (s itemSet) apply(m message) {
	if m.verb == drop && m.name == "" {
		for _, old := range s[m.owner] {
			fdpass.CloseAll(old.fds)
		}
		delete(s, m.owner)
	}
	fdpass.CloseAll(s[m.owner][m.name].fds)
	delete(s[m.owner], m.name)
	switch {
	case m.verb == put && s[m.owner] == nil:
		s[m.owner] = map[string]item{m.name: m.item}
	case m.verb == put:
		s[m.owner][m.name] = m.item
	case len(s[m.owner]) == 0:
		delete(s, m.owner)
	}
}

// applyCopy leaves the descriptors to the caller. An item whose descriptors cannot all be copied is left out.
func (s itemSet) applyCopy(m message) {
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

func (s itemSet) clear() {
	for owner := range s {
		s.apply(message{verb: drop, owner: owner})
	}
}

func (s itemSet) messages() (all []message) {
	for owner, items := range s {
		for name, each := range items {
			all = append(all, message{put, owner, name, each})
		}
	}
	return all
}

// send passes on every item, and then why the other side is getting them.
func (s itemSet) send(conn *net.UnixConn, cause string) error {
	for _, m := range s.messages() {
		if err := m.send(conn); err != nil {
			return err
		}
	}
	return message{verb: over, item: item{data: []byte(cause)}}.send(conn)
}

func receiveItems(conn *net.UnixConn) (s itemSet, cause string, err error) {
	for s = (itemSet{}); ; {
		m, err := receive(conn)
		if err != nil {
			s.clear()
			return nil, "", err
		}
		if m.verb == over {
			return s, string(m.data), nil
		}
		s.apply(m)
	}
}
