package instance

import (
	"fmt"
	"hardened/internal/layout"
	"hardened/policy"
	"hardened/sandbox/internal/rootfs"
	"hardened/sandbox/internal/statedir"
	"math/rand/v2"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// WorkDir is the one folder that a sandbox can write in.
const WorkDir = "/tmp"

// newHostUser picks at random, so that services need not agree.
// Two sandboxes with the same one would share only the kernel's per-user counts.
// The id before it is the sandbox's root, who owns its mounts and has no process.
func newHostUser() int {
	const first = layout.FrontID + 2
	return first + rand.IntN(layout.PrivateIDs-first) | 1
}

// newSpec asks for nothing that the floor would have to trim.
func newSpec(id string, root rootfs.Root, profile *policy.Profile, hostUser int) *specs.Spec {
	ids := []specs.LinuxIDMapping{
		{HostID: uint32(hostUser - 1), Size: 1}, {ContainerID: rootfs.User, HostID: uint32(hostUser), Size: 1},
	}
	linux := &specs.Linux{UIDMappings: ids, GIDMappings: ids, CgroupsPath: statedir.CgroupOf(id)}
	for _, kind := range []specs.LinuxNamespaceType{"user", "mount", "pid", "network", "ipc", "uts", "cgroup"} {
		linux.Namespaces = append(linux.Namespaces, specs.LinuxNamespace{Type: kind})
	}
	return &specs.Spec{
		Version: specs.Version, Hostname: "sandbox", Root: &specs.Root{Path: root.Path, Readonly: true}, Linux: linux,
		Process: &specs.Process{
			User: specs.User{UID: rootfs.User, GID: rootfs.User, Umask: new(uint32(0o022))},
			Cwd:  WorkDir, NoNewPrivileges: true,
			Env: slices.Concat([]string{"LANG=C.UTF-8"}, root.Env, []string{"HOME=" + WorkDir}),
			Rlimits: []specs.POSIXRlimit{
				atMost("RLIMIT_NOFILE", unix.RLIMIT_NOFILE, profile.Limits.OpenFiles),
				// With 0, the kernel still pipes a dump to the host's collector.
				atMost("RLIMIT_CORE", unix.RLIMIT_CORE, 1),
			},
		},
		Mounts: []specs.Mount{
			mount("/proc", "proc", "nodev", "noexec"),
			mount("/dev", "tmpfs", "mode=755", "size=64k"),
			// Most profiles put their scratch in its place.
			mount(WorkDir, "tmpfs", "nodev", "mode=1777", fmt.Sprint("size=", profile.Limits.Memory)),
		},
	}
}

func mount(path, kind string, options ...string) specs.Mount {
	return specs.Mount{Destination: path, Type: kind, Source: kind, Options: append(options, "nosuid")}
}

// atMost returns a limit that any node can grant, since we have it ourselves.
func atMost(name string, resource int, wanted int64) specs.POSIXRlimit {
	var own unix.Rlimit
	_ = unix.Getrlimit(resource, &own)
	limit := min(own.Max, uint64(wanted))
	return specs.POSIXRlimit{Type: name, Soft: limit, Hard: limit}
}
