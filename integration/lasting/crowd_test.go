//go:build lane

package lasting

import (
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"net/http"
	"sync"
	"testing"
)

func TestASandboxRuns256CommandsAtOnce(t *testing.T) {
	sandbox := create(t, client.Spec{})
	var starts sync.WaitGroup
	for range 8 {
		starts.Go(func() {
			for range 32 {
				if _, err := sandbox.Background(t.Context(), shell("exec sleep 999")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	starts.Wait()
	_, err := sandbox.Run(t.Context(), shell("true"))
	checkRefusal(t, err, http.StatusTooManyRequests, "at most 256 commands")
	check.Must(sandbox.Stat(t.Context(), "/etc"))(t)

	oldest := check.Must(sandbox.Processes(t.Context()))(t)[0]
	check.NoError(t, sandbox.Signal(t.Context(), oldest.PID, 9))
	check.Eventually(t, "ran", func() string {
		result, _ := sandbox.Run(t.Context(), shell("echo ran"))
		return result.Stdout
	})
}
