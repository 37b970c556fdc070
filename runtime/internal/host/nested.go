package host

import (
	"hardened/internal/codes"
	"hardened/internal/paths"
	"hardened/policy"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// refuseSourceInMount is for a bind of a path in the container's root that one of its earlier mounts will cover.
// The kernel would take what that mount shows, which is not there yet to be checked.
func (s *Survey) refuseSourceInMount(mounts []specs.Mount, index int) error {
	bind := mounts[index]
	source, _ := s.resolve(filepath.Clean(bind.Source))
	inRoot, ok := strings.CutPrefix(source, s.root+"/")
	if !ok {
		return nil
	}
	inRoot = "/" + inRoot
	if s.inRoot == nil {
		var destinations []string
		for _, mount := range mounts {
			destinations = append(destinations, mount.Destination)
		}
		s.inRoot = InImage(s.root, destinations)
	}
	for _, mount := range slices.Backward(mounts[:index]) {
		destination := s.inRoot[mount.Destination]
		if destination == "" || !paths.IsAtOrBelow(inRoot, destination) {
			continue
		}
		advice := "mount one folder of the host in both places"
		if policy.IsBind(mount) {
			advice = "mount " + filepath.Join(mount.Source, strings.TrimPrefix(inRoot, destination)) + " in its place"
		}
		what := "a mount of " + bind.Source + " at " + bind.Destination
		why := "its source lies inside the container's earlier mount at " + mount.Destination +
			", and cannot be checked"
		return policy.Refuse(codes.Mount, what, why, &policy.Fix{Advice: advice})
	}
	return nil
}
