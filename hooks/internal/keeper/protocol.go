package keeper

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hardened/internal/fdpass"
	"io"
	"net"
	"slices"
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

// header has the lengths of what follows it. It is big-endian, with no padding.
type header struct {
	Verb              verb
	Owner, Name, Data uint32
}

func (m message) send(conn *net.UnixConn) error {
	h := header{m.verb, uint32(len(m.owner)), uint32(len(m.name)), uint32(len(m.data))}
	head, _ := binary.Append(nil, binary.BigEndian, h)
	return fdpass.SendDescriptors(conn, slices.Concat(head, []byte(m.owner+m.name), m.data), m.fds)
}

// receive returns an error for a message that its sender did not finish.
func receive(conn *net.UnixConn) (message, error) {
	var h header
	start, fds, err := fdpass.Receive(conn, make([]byte, binary.Size(h)))
	if err != nil {
		return message{}, err
	}
	err = binary.Read(io.MultiReader(bytes.NewReader(start), conn), binary.BigEndian, &h)
	body := make([]byte, h.Owner+h.Name+h.Data)
	if _, bodyErr := io.ReadFull(conn, body); err != nil || bodyErr != nil {
		fdpass.CloseAll(fds)
		return message{}, errors.Join(err, bodyErr)
	}
	owner, name, data := body[:h.Owner], body[h.Owner:][:h.Name], body[h.Owner+h.Name:]
	return message{h.Verb, string(owner), string(name), item{data, fds}}, nil
}
