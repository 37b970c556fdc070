package keeper

import (
	"encoding/binary"
	"errors"
	"hardened/internal/fdpass"
	"io"
	"net"

	"golang.org/x/sys/unix"
)

// A keeper outlives upgrades, and so talks to monitors of later releases. This format must not change.

type verb byte

const (
	// put replaces one item. With it the keeper also hands on what it has.
	put verb = iota + 1
	// drop removes one item, or all of an owner's if it has no name.
	drop
	// over ends what the keeper hands on. Its data says why the last monitor ended, and is empty for the first.
	over
	// ready means that the monitor serves the node, and failed has the reason why it will not.
	// From a keeper that a monitor has started, ready means that it has every item.
	ready
	failed
)

// item is some data and descriptors, which mean nothing to the keeper.
type item struct {
	data []byte
	fds  []int
}

type message struct {
	verb        verb
	owner, name string
	item
}

// header is the verb, and the lengths of the owner, the name and the data.
const header = 1 + 3*4

func (m message) send(conn *net.UnixConn) error {
	content := []byte{byte(m.verb)}
	for _, length := range []int{len(m.owner), len(m.name), len(m.data)} {
		content = binary.BigEndian.AppendUint32(content, uint32(length))
	}
	content = append(append(content, m.owner+m.name...), m.data...)
	var rights []byte
	if len(m.fds) > 0 {
		rights = unix.UnixRights(m.fds...)
	}
	sent, _, err := conn.WriteMsgUnix(content, rights, nil)
	if err == nil && sent < len(content) {
		_, err = conn.Write(content[sent:])
	}
	return err
}

// receive returns an error for a message that its sender did not finish.
func receive(conn *net.UnixConn) (message, error) {
	head := make([]byte, header)
	start, fds, err := fdpass.Receive(conn, head)
	if err != nil {
		return message{}, err
	}
	_, err = io.ReadFull(conn, head[len(start):])
	length := func(field int) int { return int(binary.BigEndian.Uint32(head[1+4*field:])) }
	body := make([]byte, length(0)+length(1)+length(2))
	if _, bodyErr := io.ReadFull(conn, body); err != nil || bodyErr != nil {
		fdpass.CloseAll(fds)
		return message{}, errors.Join(err, bodyErr)
	}
	owner, name, data := body[:length(0)], body[length(0):][:length(1)], body[length(0)+length(1):]
	return message{verb(head[0]), string(owner), string(name), item{data, fds}}, nil
}
