package lasting

import (
	"errors"
	"hardened/integration/internal/check"
	"hardened/internal/layout"
	"hardened/sandbox/client"
	"os"
	"testing"
	"time"
)

func TestFilesOutlastAPauseOnExpiryThatFails(t *testing.T) {
	sandbox := create(t, client.Spec{TimeoutMS: 60_000, PausesOnExpiry: true})
	sh(t, sandbox, "echo work >saved")
	check.Must(sandbox.SetTimeout(t.Context(), time.Second))(t)
	// Now the pause cannot be recorded, as on a full disk.
	record := layout.RecordsDir + "-sandbox/lasting/sandboxes/" + sandbox.ID + "/sandbox.json"
	check.NoError(t, errors.Join(os.Remove(record), os.Mkdir(record, 0o700)))
	check.Eventually(t, "ended", func() string { return string(check.Must(sandbox.Describe(t.Context()))(t).State) })

	saved := check.Must(sandbox.Snapshot(t.Context(), ""))(t)
	check.Equal(t, "the file", sh(t, create(t, client.Spec{Template: saved.ID}), "cat saved"), "work")
	check.NoError(t, clientOf(t, alice).RemoveSnapshot(t.Context(), saved.ID))
}
