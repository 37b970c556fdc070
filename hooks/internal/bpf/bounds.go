package bpf

import (
	"errors"
	"fmt"
	"hardened/internal/isolation"
	"hardened/policy"
	"os"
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
	process := fmt.Sprint("/proc/", initPID)
	status, err := os.ReadFile(process + "/status")
	_, filters, _ := strings.Cut(string(status), "\nSeccomp_filters:")
	if _, scanErr := fmt.Sscan(filters, &bounds.Filters); err != nil || scanErr != nil {
		return bounds, fmt.Errorf("count the filters of the container's init: %w", errors.Join(err, scanErr))
	}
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
		if err := unix.Stat(process+"/ns/"+name, &namespace); err != nil {
			return bounds, fmt.Errorf("find the container's %s namespace: %w", name, err)
		}
		*number = uint32(namespace.Ino)
	}
	return bounds, nil
}
