package policy

import (
	"hardened/internal/kube"
	"hardened/internal/paths"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// leaveOutTokens drops whole volumes: the kubelet renews a token by replacing its file, so no mask would last.
func (pl *planner) leaveOutTokens(plan *Plan, request *Request) {
	plan.Spec.Mounts = slices.DeleteFunc(slices.Clone(plan.Spec.Mounts), func(m specs.Mount) bool {
		isToken := IsBind(m) && request.Paths[m.Source].HoldsToken || isInTokenFolder(m)
		if isToken {
			const what = "left out the service account's token at %s"
			change := pl.changed(inMounts, "engines add it unasked", what, m.Destination)
			change.undoneBy(pl.profile.edit(set("require.no_service_account", "false")))
		}
		return isToken
	})
}

// isInTokenFolder knows the folders of Kubernetes' own token, and of those that the clouds add for a service account.
func isInTokenFolder(mount specs.Mount) bool {
	destination := strings.TrimPrefix(destinationOf(mount), "/var")
	isIn := func(folder string) bool { return paths.IsAtOrBelow(destination, "/run/secrets"+folder) }
	isProjected := strings.Contains(mount.Source, kube.ProjectedVolumes)
	return isIn("/azure/tokens") || isProjected && (isIn("/azure") || isIn("/tokens")) ||
		isIn("") && slices.Contains(strings.Split(destination, "/"), "serviceaccount")
}
