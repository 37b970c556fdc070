package server

import (
	"io"
	"net"
	"testing"
	"time"
)

func TestConnectionsAtTheBoundPastItAndFreed(t *testing.T) {
	t.Parallel()
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener := bound(inner, 4, 1)
	defer listener.Close()
	accepted := make(chan *connection, 9)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			accepted <- conn.(*connection)
		}
	}()
	connect := func() net.Conn {
		conn, err := net.Dial("tcp", inner.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	var known []*connection
	for range 4 {
		connect()
		known = append(known, <-accepted)
		known[len(known)-1].becomeKnown()
	}
	silent := connect()
	expectWait := func() {
		t.Helper()
		if time.Sleep(tokenGrace + brief); len(accepted) > 0 {
			t.Fatal("one too many was accepted")
		}
	}
	expectWait()
	known[0].becomeStreaming()
	silents := <-accepted

	connect()
	newcomer := <-accepted
	newcomer.becomeKnown()
	_, err = io.ReadAll(silent)
	if kept := newcomer.since.Sub(silents.since); err != nil || kept < tokenGrace {
		t.Errorf("the one with no token got %v after %v", err, kept)
	}

	connect()
	known[1].becomeStreaming() // for which there is no more room
	expectWait()
	_ = known[2].Close()
	<-accepted
}
