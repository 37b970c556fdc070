package systemlog

import (
	"context"
	"hardened/hooks/internal/audit"
	"io"
	"net"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T, socket string) net.PacketConn {
	t.Helper()
	log, err := net.ListenPacket("unixgram", socket)
	must(t, err)
	t.Cleanup(func() { _ = log.Close() })
	return log
}

func expect(t *testing.T, log net.PacketConn, head string) {
	t.Helper()
	must(t, log.SetDeadline(time.Now().Add(time.Minute)))
	message := make([]byte, 256)
	size, _, err := log.ReadFrom(message)
	must(t, err)
	format := regexp.MustCompile(`^<86>\w{3} [ \d]\d [\d:]{8} hardenedd\[\d+\]: audit head ` + head + "\n$")
	if !format.Match(message[:size]) {
		t.Errorf("got %q, want the head %s", message[:size], head)
	}
}

func TestEachNewHeadIsAnnouncedOnceThereIsALog(t *testing.T) {
	socket, heads := filepath.Join(t.TempDir(), "log"), make(chan audit.Head)
	defer close(heads)
	go Announce(t.Context(), socket, time.Millisecond, func() audit.Head { return <-heads })
	first := audit.Head{Sequence: 1, Hash: "aa"}
	heads <- first
	heads <- first
	log := listen(t, socket)
	for range 3 {
		heads <- first
	}
	heads <- audit.Head{Sequence: 2, Hash: "bb"}
	expect(t, log, "1:aa")
	expect(t, log, "2:bb")
}

func TestWithinAnIntervalOnlyTheEndIsAnnounced(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "log")
	log := listen(t, socket)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	var asked uint64
	Announce(ctx, socket, time.Hour, func() audit.Head { asked++; return audit.Head{Sequence: asked, Hash: "aa"} })
	expect(t, log, "1:aa")
	if asked != 1 {
		t.Errorf("%d announcements", asked)
	}
}

func TestALogThatHasStoppedReadingIsGivenUpOn(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "log")
	listen(t, socket)
	for sent := 0; send(socket, "filling") == nil; sent++ {
		if sent > 100_000 {
			t.Fatal("the socket never filled")
		}
	}
}

func TestALogMayBeAStream(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "log")
	listener, err := net.Listen("unix", socket)
	must(t, err)
	defer listener.Close()
	must(t, send(socket, "hello"))
	conn, err := listener.Accept()
	must(t, err)
	defer conn.Close()
	if message, _ := io.ReadAll(conn); !regexp.MustCompile(": hello\n$").Match(message) {
		t.Errorf("got %q", message)
	}
}
