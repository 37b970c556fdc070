package statedir

import (
	"errors"
	"path/filepath"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/systemd"
)

const cgroupPrefix = "hardened-sandbox"

// CgroupOf returns a sandbox's cgroup as a spec names it.
// It is not below the service's, whose limits are not the sandboxes'.
func CgroupOf(id string) string {
	if systemd.IsRunningSystemd() {
		return "system.slice:" + cgroupPrefix + ":" + id
	}
	return "/" + cgroupPrefix + "-" + id
}

// removeCgroups is for a container whose creation was cut short before it had any state.
// systemd removes an empty scope by itself.
func removeCgroups(id string) (err error) {
	for _, hierarchy := range []string{"/sys/fs/cgroup/*/", "/sys/fs/cgroup/"} {
		dirs, _ := filepath.Glob(hierarchy + cgroupPrefix + "-" + id)
		for _, dir := range dirs {
			_ = cgroups.WriteFile(dir, "cgroup.kill", "1")
			// The removals wait until the kill has emptied every hierarchy.
			defer func() { err = errors.Join(err, cgroups.RemovePath(dir)) }()
		}
	}
	return nil
}
