package bpf

import (
	"fmt"
	"hardened/hooks/internal/proc"
	"hardened/internal/isolation"
	"hardened/policy"
	"slices"
	"strings"

	"github.com/moby/sys/capability"
	"golang.org/x/sys/unix"
)

// escalations are the values of c/container.h.
var escalations = []string{
	"", "a mount namespace other than its own", "a network namespace other than its own",
	"a user namespace other than its own", "a capability that the profile does not give",
}

// boundsOf says what every later exec is compared with, from a container's init that is waiting to start.
func boundsOf(initPID int, profile *policy.Profile, task policy.Task) (bounds bpfBounds, err error) {
	bounds.ForbidsLoader = uint32(flag(task.HasAllowlist()))
	filters, err := proc.Status(initPID, "Seccomp_filters")
	if err != nil {
		return bounds, fmt.Errorf("count the filters of the container's init: %w", err)
	}
	bounds.Filters = uint32(filters)
	mayUnshare := slices.ContainsFunc(profile.Permit.Syscalls, func(name string) bool {
		return slices.Contains([]string{"unshare", "setns", "clone", "clone3"}, name)
	})
	// Where the workload may make namespaces, it may have any, and every capability in them. So may a guest kernel.
	if isolation.Of(profile.Isolation).Has(isolation.GuestKernel) || mayUnshare {
		return bounds, nil
	}
	for _, known := range capability.ListKnown() {
		if slices.Contains(profile.Capabilities(), "CAP_"+strings.ToUpper(known.String())) {
			bounds.Capabilities |= 1 << known
		}
	}
	for name, number := range map[string]*uint32{
		"mnt": &bounds.MountNamespace, "net": &bounds.NetworkNamespace, "user": &bounds.UserNamespace,
	} {
		var namespace unix.Stat_t
		if err := unix.Stat(fmt.Sprintf("/proc/%d/ns/%s", initPID, name), &namespace); err != nil {
			return bounds, fmt.Errorf("find the container's %s namespace: %w", name, err)
		}
		*number = uint32(namespace.Ino)
	}
	return bounds, nil
}
