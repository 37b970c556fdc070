package holder

import (
	"errors"
	"hardened/sandbox/holder/internal/container"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/wire"
	"os"
	"testing"
	"time"
)

func TestAClientCanLeaveAFileServerThatReadsNothing(t *testing.T) {
	s, client := newIdle(t)
	ours, dialErr := client.Dial(t.Context())
	conn, acceptErr := s.listener.AcceptUnix()
	stdin, input, inputErr := os.Pipe()
	output, stdout, outputErr := os.Pipe()
	if err := errors.Join(dialErr, acceptErr, inputErr, outputErr); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = errors.Join(conn.Close(), stdin.Close(), stdout.Close()) }()
	done := make(chan struct{})
	go func() {
		defer close(done)
		carry(conn, &container.Child{Input: input, Outputs: map[lasting.Stream]*os.File{lasting.Stdout: output}})
	}()
	_ = ours.SetWriteDeadline(time.Now().Add(200 * time.Millisecond))
	if _, err := ours.Write(make([]byte, 16<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the pipe should be full:", err)
	}
	_ = ours.Close()
	select {
	case <-done:
	case <-time.After(10 * time.Second):
		t.Error("the holder still waits for the server")
	}
}

func TestARefusalReachesAClientThatIsStillWriting(t *testing.T) {
	s, client := newIdle(t)
	s.connections.Store(maxConnections)
	go func() {
		if conn, err := s.listener.AcceptUnix(); err == nil {
			s.admit(conn)
		}
	}()
	if err := client.Input(t.Context(), 1, make([]byte, wire.MaxPart)); !errors.Is(err, errkind.Busy) {
		t.Error(err)
	}
}
