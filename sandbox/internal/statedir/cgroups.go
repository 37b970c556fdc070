package statedir

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/systemd"
)

const cgroupPrefix = "hardened-sandbox"

// HasSystemd reports whether systemd must make the cgroups.
func HasSystemd() bool { return systemd.IsRunningSystemd() }

// CgroupOf returns a sandbox's cgroup as a spec names it.
// It is not below the service's, whose limits are not the sandboxes'.
func CgroupOf(id string) string {
	if HasSystemd() {
		return "system.slice:" + cgroupPrefix + ":" + id
	}
	return "/" + cgroupPrefix + "-" + id
}

// removeCgroups is for a container whose creation was cut short before it had any state.
// systemd removes an empty scope by itself.
func removeCgroups(id string) (err error) {
	const mount = "/sys/fs/cgroup"
	perController, _ := filepath.Glob(mount + "/*/" + cgroupPrefix + "-" + id)
	for _, dir := range append(perController, mount+"/"+cgroupPrefix+"-"+id) {
		if _, missing := os.Stat(dir); missing == nil {
			_ = cgroups.WriteFile(dir, "cgroup.kill", "1")
			// The removals wait until the kill has emptied every hierarchy.
			defer func() { err = errors.Join(err, cgroups.RemovePath(dir)) }()
		}
	}
	return nil
}
