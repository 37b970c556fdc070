package host

import (
	"fmt"
	"hardened/internal/codes"
	"hardened/policy"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// usualPlaces are where the masks cover the kernel's filesystems, by type.
var usualPlaces = map[string]string{"proc": "/proc", "sysfs": "/sys"}

// verifyKernelMounts goes by the mounts that a container has, since its request does not show them all. A link in the
// image can move one, and a volume that holds the container's root brings along a copy of what is mounted in that.
func (s *Survey) verifyKernelMounts(inside mountTable) error {
	for _, mount := range inside {
		for kind, place := range usualPlaces {
			switch {
			case mount.Mountpoint == place && mount.FSType != kind:
				why := "only the kernel's " + kind + " belongs there"
				return policy.Refuse(codes.Mount, "a mount over "+place, why, nil)
			case mount.Mountpoint != place && mount.FSType == kind && mount.Root == "/" && !s.isHostsReadOnly(mount):
				what := fmt.Sprintf("a second %s, at %s", place, mount.Mountpoint)
				const advice = `mount no folder that holds the container's own root, and write no ".." in a destination`
				fix := &policy.Fix{Advice: advice}
				return policy.Refuse(codes.Mount, what, "the masks cover it only in its usual place", fix)
			}
		}
	}
	return nil
}

// isHostsReadOnly is true for the host's own filesystem, which policy has checked as a volume.
func (s *Survey) isHostsReadOnly(mount *mountinfo.Info) bool {
	isReadOnly := slices.Contains(strings.Split(mount.Options, ","), "ro")
	return isReadOnly && s.mounts.count(origin{mount.Major, mount.Minor, "/"}) > 0
}
