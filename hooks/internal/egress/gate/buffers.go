package gate

import (
	"hardened/hooks/internal/egress/tcprelay"
	"net"

	"golang.org/x/sys/unix"
)

// A fast transfer over a long way needs megabytes of buffer, and a reader that pauses lets them fill. So only the
// first few of each kind get large buffers, and the gate's memory has room for all its limits at once.
const (
	// largeSockets is how many connections may be open before further ones get small socket buffers.
	largeSockets      = 64
	smallSocketBuffer = 128 << 10

	// largeWindows is how many HTTP/2 downloads, and how many connections that upload, get a large window.
	largeWindows = 64
	largeWindow  = 1 << 20
	smallWindow  = 64 << 10
)

func (g *gate) limitBuffers(conn *net.TCPConn) {
	if len(g.clients.served) <= largeSockets {
		return
	}
	_ = conn.SetReadBuffer(smallSocketBuffer)
	_ = tcprelay.SetOption(conn, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, smallSocketBuffer/2)
}

// takeWindow returns the size of an HTTP/2 window, and a function to call once it is no longer in use.
func takeWindow(large slots) (size int, release func()) {
	if large.take() {
		return largeWindow, large.release
	}
	return smallWindow, func() {}
}
