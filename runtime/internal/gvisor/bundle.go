package gvisor

import (
	"encoding/json"
	"math"
	"os"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// guestSpec is written anew, and not edited from the request: an annotation can set runsc's flags, and a hook would run twice.
func (j *Job) guestSpec(root served, mounts []served) *specs.Spec {
	// Each of gVisor's processes gets a user namespace with the host's ids. Files keep their owners, and no capability reaches the host.
	everyone := []specs.LinuxIDMapping{{Size: math.MaxUint32}}
	// runsc's remount would drop these flags, which a user namespace may not. The mount fails writes all the same.
	const locked = unix.ST_NOSUID | unix.ST_NODEV | unix.ST_NOEXEC
	return &specs.Spec{
		Version: specs.Version, Hostname: j.Hostname, Process: j.throughDoorway(j.Process), Mounts: guestMounts(mounts),
		Root: &specs.Root{Path: guestRoot, Readonly: root.flags&(unix.ST_RDONLY|locked) == unix.ST_RDONLY},
		Linux: &specs.Linux{
			UIDMappings: everyone, GIDMappings: everyone,
			Namespaces: []specs.LinuxNamespace{{Type: specs.UserNamespace}, {Type: specs.NetworkNamespace, Path: "/proc/1/ns/net"}},
		},
	}
}

// guestMounts leaves /proc, /sys and /dev to runsc. That /dev must stay writable, or its devices would not be.
func guestMounts(mounts []served) []specs.Mount {
	all := []specs.Mount{{Type: "bind", Source: doorwayFolder, Destination: doorwayInGuest, Options: []string{"rbind", "ro"}}}
	for i, mount := range mounts {
		options := []string{"rbind"}
		if mount.flags&unix.ST_RDONLY != 0 {
			options = append(options, "ro")
		}
		if mount.flags&unix.ST_NOEXEC != 0 {
			options = append(options, "noexec")
		}
		all = append(all, specs.Mount{Type: "bind", Source: sourceOf(1 + i), Destination: mount.destination, Options: options})
	}
	// Unless /tmp is listed, runsc covers an empty one with writable memory. It skips a type that it does not know.
	return append(all, specs.Mount{Type: "as-it-is", Destination: "/tmp"})
}

func writeJSON(path string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}
