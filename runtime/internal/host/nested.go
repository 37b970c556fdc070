package host

import (
	"hardened/internal/paths"
	"hardened/policy"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// refuseSourceInMount is for a bind of a path in the container's root that one of its earlier mounts will cover.
// The kernel would take what that mount shows, which is not there yet to be judged.
func (s *Survey) refuseSourceInMount(bind specs.Mount, earlier []specs.Mount) error {
	source, _ := s.resolve(filepath.Clean(bind.Source))
	inRoot, ok := strings.CutPrefix(source, s.root+"/")
	if !ok {
		return nil
	}
	inRoot = "/" + inRoot
	for _, mount := range slices.Backward(earlier) {
		destination := InImage(s.root, []string{mount.Destination})[mount.Destination]
		if destination == "" || !paths.IsAtOrBelow(inRoot, destination) {
			continue
		}
		hint := "mount one folder of the host in both places"
		if policy.IsBind(mount) {
			hint = "mount " + filepath.Join(mount.Source, strings.TrimPrefix(inRoot, destination)) + " in its place"
		}
		return &policy.Refusal{
			What: "a mount of " + bind.Source + " at " + bind.Destination,
			Why:  "its source lies inside the container's earlier mount at " + mount.Destination + ", and cannot be checked",
			Hint: hint,
		}
	}
	return nil
}
