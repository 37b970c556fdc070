package egress

import "golang.org/x/sys/unix"

// The fields that a socket filter loads.
const (
	protocolField = 0xfffff000      // SKF_AD_OFF + SKF_AD_PROTOCOL
	markField     = 0xfffff000 + 20 // SKF_AD_OFF + SKF_AD_MARK
	tcpFlags      = 13
)

// keep ends a filter that has dropped nothing.
var keep = unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: 1<<32 - 1}

// require drops a packet unless a field of some size has a value.
func require(size uint16, field, value uint32) []unix.SockFilter {
	return []unix.SockFilter{
		{Code: unix.BPF_LD | size | unix.BPF_ABS, K: field},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: 1},
		{Code: unix.BPF_RET | unix.BPF_K},
	}
}

// onlyMarked drops each packet without a mark.
func onlyMarked(mark uint32) []unix.SockFilter {
	return append(require(unix.BPF_W, markField, mark), keep)
}

// onlyMarkedSYNs is for a listener, whose connections inherit it.
func onlyMarkedSYNs(mark uint32) []unix.SockFilter {
	const syn = 2
	marked := onlyMarked(mark)
	return append([]unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: tcpFlags},
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: syn, Jf: uint8(len(marked) - 1)},
	}, marked...)
}

// lockFilter attaches a filter that no holder of the socket can remove.
func lockFilter(fd int, filter []unix.SockFilter) error {
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, program); err != nil {
		return err
	}
	return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_LOCK_FILTER, 1)
}
