package lasting

import (
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"net/http"
	"testing"
)

func TestNoPortAndNoSnapshotLeadsRoundAFilter(t *testing.T) {
	// The same profile but for the filter.
	dropIn(t, "sandbox.profiles = ['filtered']\n[profiles.filtered]\nextends = 'workspace'\noutput.filter = true")
	control := create(t, client.Spec{})
	servePort(t, control, "unfiltered")
	saved := check.Must(control.Snapshot(t.Context(), ""))(t)
	check.NoError(t, clientOf(t, alice).RemoveSnapshot(t.Context(), saved.ID))

	sandbox := create(t, client.Spec{Profile: "filtered"})
	server := client.Command{Args: []string{"python3", "-c", portServer, "secret"}}
	check.Must(sandbox.Background(t.Context(), server))(t)
	sh(t, sandbox, "until grep -q :0BB8 /proc/net/tcp; do sleep 0.05; done")
	check.Contains(t, fetchPort(t, check.Must(sandbox.Port(t.Context(), 3000))(t)), "403 ", "filters all that leaves")
	_, err := sandbox.Snapshot(t.Context(), "")
	checkRefusal(t, err, http.StatusForbidden, "filters all that leaves")
}
