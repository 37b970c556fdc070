package tcprelay

import (
	"io"
	"net"
	"testing"
	"time"
)

func connected(t *testing.T) (near, far *net.TCPConn) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if near, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)); err == nil {
		far, err = listener.AcceptTCP()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return near, far
}

func TestWhatFollowsAFastStreamIsNotHeldBack(t *testing.T) {
	client, inner := connected(t)
	outer, server := connected(t)
	go Run(t.Context(), inner, outer, nil)
	_ = client.SetDeadline(time.Now().Add(time.Minute))
	for _, size := range []int{64*batch + 1, 1, 64*batch + 1, 1} {
		go func() { _, _ = server.Write(make([]byte, size)) }()
		if got, err := io.CopyN(io.Discard, client, int64(size)); err != nil {
			t.Fatalf("%d of %d bytes arrived: %v", got, size, err)
		}
	}
}
