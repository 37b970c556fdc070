package process

import (
	"context"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// The pipe stays open, as with a daemon, and the reader takes longer than the grace.
func TestAllThatIsInThePipeAtTheExitIsPassedOn(t *testing.T) {
	const size = 1 << 20
	from, into, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer from.Close()
	defer into.Close()
	if _, err := unix.FcntlInt(into.Fd(), unix.F_SETPIPE_SZ, size); err != nil {
		t.Fatal(err)
	}
	_, _ = into.Write(make([]byte, size))
	ended, end := context.WithCancel(t.Context())
	end()
	source := newOutput(ended, from, false)
	source.grace = -time.Second
	passed := 0
	source.copyOwn(func(data []byte) { passed += len(data) })
	if passed != size {
		t.Errorf("%d bytes were passed on", passed)
	}
}
