package gvisor

import (
	"math"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// spec is written anew, and not edited from the request: an annotation can set runsc's flags,
// and a hook would run twice.
func (k *Kernel) spec(root guestMount, mounts []guestMount) *specs.Spec {
	// Each of gVisor's processes gets a user namespace with the host's ids.
	// Files keep their owners, and no capability reaches the host.
	everyone := []specs.LinuxIDMapping{{Size: math.MaxUint32}}
	// runsc's remount would drop these flags, which a user namespace may not. The mount fails writes all the same.
	const locked = unix.ST_NOSUID | unix.ST_NODEV | unix.ST_NOEXEC
	return &specs.Spec{
		Version:  specs.Version,
		Hostname: k.job.Hostname,
		Process:  k.throughEntry(k.job.Process),
		Mounts:   guestMounts(mounts),
		Root:     &specs.Root{Path: guestRoot, Readonly: root.flags&(unix.ST_RDONLY|locked) == unix.ST_RDONLY},
		Linux: &specs.Linux{
			UIDMappings: everyone, GIDMappings: everyone,
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.UserNamespace},
				{Type: specs.NetworkNamespace, Path: "/proc/1/ns/net"},
			},
		},
	}
}

// guestMounts leaves /proc, /sys and /dev to runsc. That /dev must stay writable, or its devices would not be.
func guestMounts(mounts []guestMount) []specs.Mount {
	all := []specs.Mount{bind(entryFolder, entryInGuest, "ro")}
	for i, mount := range mounts {
		var options []string
		if mount.flags&unix.ST_RDONLY != 0 {
			options = append(options, "ro")
		}
		if mount.flags&unix.ST_NOEXEC != 0 {
			options = append(options, "noexec")
		}
		all = append(all, bind(sourceOf(1+i), mount.destination, options...))
	}
	// Unless /tmp is listed, runsc covers an empty one with writable memory. It skips a type that it does not know.
	return append(all, specs.Mount{Type: "as-it-is", Destination: "/tmp"})
}

func bind(source, destination string, options ...string) specs.Mount {
	options = append([]string{"rbind"}, options...)
	return specs.Mount{Type: "bind", Source: source, Destination: destination, Options: options}
}
