package streams

import (
	"bytes"
	"hardened/internal/linux"
	"io"
	"os"
	"testing"
	"time"

	"github.com/containerd/console"
	"golang.org/x/sys/unix"
)

// slowEngine takes its time over each write, as the shim's own copying does on a busy node.
type slowEngine struct{ received bytes.Buffer }

func (*slowEngine) Close() error { return nil }

func (e *slowEngine) Write(output []byte) (int, error) {
	time.Sleep(50 * time.Millisecond)
	return e.received.Write(output)
}

// finishWith prints on a terminal that stays open, as the monitor's copy does, and ends its process.
func finishWith(t *testing.T, engine io.WriteCloser, output string) {
	pty, name, err := console.NewPty()
	if err != nil {
		t.Fatal(err)
	}
	defer pty.Close()
	master, _ := unix.Dup(int(pty.Fd()))
	s := &Streams{outputs: [2]io.WriteCloser{engine}}
	s.Carry(linux.Pollable(master, "terminal"))
	t.Cleanup(s.owned.Run)

	theirs, err := os.OpenFile(name, os.O_WRONLY|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer theirs.Close()
	_, _ = theirs.WriteString(output)
	s.Finish()
}

func TestATerminalsLastOutputComesBeforeTheExit(t *testing.T) {
	var engine slowEngine
	finishWith(t, &engine, "killed")
	if got := engine.received.String(); got != "killed" {
		t.Errorf("the engine has %q", got)
	}
}

func TestAnEngineThatDoesNotReadGetsTheExitAllTheSame(t *testing.T) {
	unread, engine := io.Pipe()
	defer unread.Close()
	finishWith(t, engine, "killed")
}
