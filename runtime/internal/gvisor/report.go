package gvisor

import (
	"encoding/binary"
	"errors"
	"syscall"
)

// gVisor's remote sink sends a header and a protocol buffer in each packet. We need three numbers
// of them, and a library for that would slow every start of the runtime.

const (
	headerSize    = 8
	maxReportSize = 1024
)

// handshake says that we speak version 1.
var handshake = []byte{1 << 3, 1}

// The types of message, and their fields, from pkg/sentry/seccheck/points.
const (
	startReport = 1
	exitReport  = 5
	callReport  = 6

	contextField, processField = 1, 4
	statusField                = 2
	callField                  = 4
)

var (
	errMalformed = errors.New("gVisor's kernel sent a malformed report")
	errDropped   = errors.New("gVisor's kernel has dropped reports")
)

type report struct {
	kind          uint16
	call, process uint64
	status        syscall.WaitStatus
}

func parseReport(message []byte) (r report, err error) {
	if len(message) < headerSize {
		return r, errMalformed
	}
	start := int(binary.LittleEndian.Uint16(message))
	r.kind = binary.LittleEndian.Uint16(message[2:])
	dropped := binary.LittleEndian.Uint32(message[4:])
	switch {
	case start < headerSize || start > len(message):
		return r, errMalformed
	case dropped > 0:
		return r, errDropped
	case r.kind == callReport:
		r.call, _, err = findField(message[start:], callField)
	case r.kind == exitReport:
		status, _, statusErr := findField(message[start:], statusField)
		_, context, contextErr := findField(message[start:], contextField)
		r.process, _, err = findField(context, processField)
		r.status = syscall.WaitStatus(status)
		err = errors.Join(statusErr, contextErr, err)
	}
	return r, err
}

// findField returns a field that is a number or a message. One that is left out is zero.
func findField(message []byte, wanted uint64) (number uint64, inner []byte, err error) {
	const numberType, bytesType = 0, 2
	next := func() uint64 {
		value, size := binary.Uvarint(message)
		if size <= 0 {
			size = len(message)
			err = errMalformed
		}
		message = message[size:]
		return value
	}
	for len(message) > 0 {
		key, value := next(), next()
		var content []byte
		switch {
		case err == nil && key&7 == bytesType && value <= uint64(len(message)):
			content, message = message[:value], message[value:]
			value = 0
		case err != nil || key&7 != numberType:
			return 0, nil, errMalformed
		}
		if key>>3 == wanted {
			number, inner = value, content
		}
	}
	return number, inner, nil
}
