package lasting

import (
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestCallsThatMeetASnapshotWaitAndThoseThatMeetAKillSaySo(t *testing.T) {
	ctx, c := t.Context(), clientOf(t, alice)
	for round := range 4 {
		sandbox := create(t, client.Spec{})
		var calls sync.WaitGroup
		for name, call := range map[string]func() error{
			"a command": func() error {
				_, err := sandbox.Run(ctx, shell("true"))
				return err
			},
			"a snapshot": func() error {
				saved, err := sandbox.Snapshot(ctx, "")
				if err != nil {
					return err
				}
				return c.RemoveSnapshot(ctx, saved.ID)
			},
		} {
			calls.Go(func() {
				err := call()
				for err == nil {
					err = call()
				}
				checkRefusal(t, err, http.StatusConflict)
				if strings.Contains(err.Error(), "paused") {
					t.Errorf("%s: %v", name, err)
				}
			})
		}
		time.Sleep(time.Duration(round) * 300 * time.Millisecond)
		check.NoError(t, sandbox.Kill(ctx))
		calls.Wait()
	}
}
