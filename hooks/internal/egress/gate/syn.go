package gate

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

// The parts of a TCP header, as RFC 9293 has them.
const (
	sequenceAt, acknowledgementAt, lengthAt, flagsAt, checksumAt = 4, 8, 12, 13, 16
	shortestHeader                                               = 20
	flagSYN, flagRST, flagACK                                    = 0x02, 0x04, 0x10
)

// syn is a connection's first segment. The listener has not seen it, so its sender's connect has not returned.
type syn struct {
	socket *net.IPConn
	from   netip.AddrPort
	header []byte
}

// parseSYN drops any data, which the listener would not take either.
func parseSYN(socket *net.IPConn, from netip.Addr, segment []byte) (_ syn, ok bool) {
	if len(segment) < shortestHeader || segment[flagsAt]&(flagSYN|flagRST|flagACK) != flagSYN {
		return syn{}, false
	}
	length := 4 * int(segment[lengthAt]>>4)
	if length < shortestHeader || length > len(segment) {
		return syn{}, false
	}
	return syn{socket, netip.AddrPortFrom(from, binary.BigEndian.Uint16(segment)), slices.Clone(segment[:length])}, true
}

func (s syn) sequence() uint32 { return binary.BigEndian.Uint32(s.header[sequenceAt:]) }

// localhost is where the SYN was going.
func (s syn) localhost() netip.Addr {
	if s.from.Addr().Is4() {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.IPv6Loopback()
}

// release sends the SYN again. The socket gives it the mark that the listener wants.
func (s syn) release() { s.send(s.header, s.from.Addr(), s.localhost()) }

// refuse answers as a closed port does.
func (s syn) refuse() {
	reset := make([]byte, shortestHeader)
	copy(reset, slices.Concat(s.header[2:4], s.header[:2]))
	binary.BigEndian.PutUint32(reset[acknowledgementAt:], s.sequence()+1)
	reset[lengthAt] = shortestHeader / 4 << 4
	reset[flagsAt] = flagRST | flagACK
	s.send(reset, s.localhost(), s.from.Addr())
}

// send ignores a failure, after which the client sends its SYN again.
func (s syn) send(header []byte, from, to netip.Addr) {
	binary.BigEndian.PutUint16(header[checksumAt:], 0)
	pseudoHeader := slices.Concat(from.AsSlice(), to.AsSlice(), []byte{0, unix.IPPROTO_TCP, 0, byte(len(header))})
	binary.BigEndian.PutUint16(header[checksumAt:], checksum(append(pseudoHeader, header...)))
	source := unix.PktInfo6(&unix.Inet6Pktinfo{Addr: from.As16()})
	if from.Is4() {
		source = unix.PktInfo4(&unix.Inet4Pktinfo{Spec_dst: from.As4()})
	}
	_, _, _ = s.socket.WriteMsgIP(header, source, &net.IPAddr{IP: to.AsSlice()})
}

// checksum is that of RFC 1071, for a few bytes of an even number.
func checksum(data []byte) uint16 {
	var sum uint32
	for word := range slices.Chunk(data, 2) {
		sum += uint32(binary.BigEndian.Uint16(word))
	}
	sum = sum>>16 + sum&0xffff
	return ^uint16(sum>>16 + sum)
}
