package host

import (
	"fmt"
	"hardened/internal/codes"
	"hardened/policy"
	"slices"
	"strings"
)

// usualPlaces are where the masks cover the kernel's filesystems, by type.
var usualPlaces = map[string]string{"proc": "/proc", "sysfs": "/sys"}

// verifyKernelMounts goes by the mounts that a container has, since its request does not show them all. A link in the
// image can move one, and a volume that holds the container's root brings along a copy of what is mounted in that.
func (s *Survey) verifyKernelMounts(inside mountTable) error {
	for _, mount := range inside {
		for kind, place := range usualPlaces {
			// The host's own, if it is read-only, has been judged as a volume.
			isHosts := func() bool {
				return slices.Contains(strings.Split(mount.Options, ","), "ro") && s.mounts.count(origin{mount.Major, mount.Minor, "/"}) > 0
			}
			switch {
			case mount.Mountpoint == place && mount.FSType != kind:
				why := "only the kernel's " + kind + " belongs there"
				return policy.Refuse(codes.Mount, "a mount over "+place, why, nil)
			case mount.Mountpoint != place && mount.FSType == kind && mount.Root == "/" && !isHosts():
				what := fmt.Sprintf("a second %s, at %s", place, mount.Mountpoint)
				const advice = `mount no folder that holds the container's own root, and write no ".." in a destination`
				fix := &policy.Fix{Advice: advice}
				return policy.Refuse(codes.Mount, what, "the masks cover it only in its usual place", fix)
			}
		}
	}
	return nil
}
