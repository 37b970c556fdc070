//go:build lane

package lasting

import (
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"io"
	"testing"
	"time"
)

func TestExecLosesNothingBehindAPagerThatWaits(t *testing.T) {
	cmd := alicesCommand("exec", create(t, client.Spec{}).ID, "head", "-c", "64M", "/dev/zero")
	output := check.Must(cmd.StdoutPipe())(t)
	check.NoError(t, cmd.Start())
	time.Sleep(35 * time.Second) // longer than any other answer waits for its reader
	check.Equal(t, "the bytes", check.Must(io.Copy(io.Discard, output))(t), 64<<20)
	check.NoError(t, cmd.Wait())
}
