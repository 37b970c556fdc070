package runtime

import (
	"errors"
	"hardened/internal/node/monitorapi"
	"hardened/runtime/internal/launcher"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestALauncherThatNoMonitorEndsIsEndedInTime(t *testing.T) {
	for cause, want := range map[error]error{
		monitorapi.ErrUnknownContainer: ErrNotRunning,
		ErrNotRunning:                  ErrNotRunning,
		io.EOF:                         io.EOF,
	} {
		conn, theirs, err := launcher.NewConn()
		if err != nil {
			t.Fatal(err)
		}
		defer theirs.Close()
		defer conn.Close()
		p := &Parked{conn: conn}
		synctest.Test(t, func(t *testing.T) {
			if err := p.orEnded(cause); !errors.Is(err, want) {
				t.Errorf("%v became %v", cause, err)
			}
			time.Sleep(2 * killTimeout)
		})
		_, err = theirs.WriteString("reply")
		if isEnded := err != nil; isEnded != errors.Is(want, ErrNotRunning) {
			t.Errorf("after %v, the launcher's write gives the error %v", cause, err)
		}
	}
}
