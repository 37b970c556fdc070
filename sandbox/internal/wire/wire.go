// Package wire frames the messages between the service's own processes: its front, a holder and a file server.
// A frame is the sizes of its two parts, a value in JSON, and then plain bytes. Either part may be empty.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
)

// MaxPart bounds each part of a frame, since one of the peers is inside a sandbox.
const MaxPart = 1 << 20

// Write sends a frame. The value may be nil.
func Write(w io.Writer, value any, data []byte) (err error) {
	var encoded []byte
	if value != nil {
		if encoded, err = json.Marshal(value); err != nil {
			return err
		}
	}
	if err := checkSizes(len(encoded), len(data)); err != nil {
		return err
	}
	head := binary.BigEndian.AppendUint32(nil, uint32(len(encoded)))
	head = binary.BigEndian.AppendUint32(head, uint32(len(data)))
	parts := net.Buffers{append(head, encoded...)}
	if len(data) > 0 {
		parts = append(parts, data)
	}
	_, err = parts.WriteTo(w)
	return err
}

// Read takes one frame and no byte more, so the connection can go on to carry something else.
// It leaves the value alone if the frame has none. The error is [io.EOF] only between frames.
func Read(r io.Reader, value any) (data []byte, err error) { return ReadUpTo(r, value, MaxPart*2) }

// ReadUpTo is Read with a bound on both parts together.
func ReadUpTo(r io.Reader, value any, most int) (data []byte, err error) {
	var head [8]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, err
	}
	valueSize, dataSize := int(binary.BigEndian.Uint32(head[:])), int(binary.BigEndian.Uint32(head[4:]))
	if err := checkSizes(valueSize, dataSize); err != nil {
		return nil, err
	}
	if valueSize+dataSize > most {
		return nil, fmt.Errorf("a frame has %d bytes, and the most is %d", valueSize+dataSize, most)
	}
	body := make([]byte, valueSize+dataSize)
	if _, err := io.ReadFull(r, body); err == io.EOF {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	if valueSize > 0 {
		err = json.Unmarshal(body[:valueSize], value)
	}
	return body[valueSize:], err
}

func checkSizes(valueSize, dataSize int) error {
	if size := max(valueSize, dataSize); size > MaxPart {
		return fmt.Errorf("a message has %d bytes, and the most is %d", size, MaxPart)
	}
	return nil
}
