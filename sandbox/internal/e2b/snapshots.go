package e2b

import (
	"cmp"
	"errors"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"net/http"
	"slices"
)

type snapshot struct {
	ID    string   `json:"snapshotID"`
	Names []string `json:"names"`
	place string
}

func snapshotOf(s lasting.Snapshot) snapshot {
	described := snapshot{ID: s.ID, Names: []string{}, place: placeOf(s.Created, s.ID)}
	if s.Name != "" {
		described.Names = []string{s.Name}
	}
	return described
}

// takeSnapshot is also for a sandbox that has ended and kept its files.
func takeSnapshot(x *exchange) error {
	var request struct {
		Name        string `json:"name"`
		SavesMemory bool   `json:"memory"`
	}
	if err := x.decode(&request); err != nil {
		return err
	}
	if request.SavesMemory {
		return notOffered("saved memory (a snapshot has only the files)")
	}
	taken, err := x.backend.Snapshot(x.r.Context(), x.r.PathValue("id"), request.Name)
	if errors.Is(err, errkind.Ended) {
		return errkind.NotFound.Errorf("%v", err)
	} else if err != nil {
		return err
	}
	return x.reply(http.StatusCreated, snapshotOf(taken))
}

func listSnapshots(x *exchange) error {
	all, err := x.backend.Snapshots(x.r.Context())
	if err != nil {
		return err
	}
	query := x.r.URL.Query()
	found := []snapshot{}
	for _, s := range all {
		name := cmp.Or(query.Get("name"), s.ID)
		if cmp.Or(query.Get("sandboxID"), s.SandboxID) == s.SandboxID && (name == s.ID || name == s.Name) {
			found = append(found, snapshotOf(s))
		}
	}
	return replyPage(x, found, func(s snapshot) string { return s.place })
}

func removeSnapshot(x *exchange) error {
	return x.acknowledge(x.backend.RemoveSnapshot(x.r.Context(), x.r.PathValue("id")))
}

// findTemplate says whether a sandbox can be created from a name.
func findTemplate(x *exchange) error {
	name, err := x.resolveTemplate(x.r.PathValue("name"))
	isDefined, templatesErr := x.hasTemplate(name)
	snapshots, snapshotsErr := x.backend.Snapshots(x.r.Context())
	if err := cmp.Or(err, templatesErr, snapshotsErr); err != nil {
		return err
	}
	hasName := func(s lasting.Snapshot) bool { return s.ID == name || s.Name == name }
	if !isDefined && !slices.ContainsFunc(snapshots, hasName) {
		return errkind.NotFound.Errorf("there is no template or snapshot %.64q", name)
	}
	return x.reply(http.StatusOK, map[string]any{"templateID": name, "public": false})
}
