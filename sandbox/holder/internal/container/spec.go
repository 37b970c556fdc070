package container

import (
	"hardened/internal/isolation"
	"hardened/policy"
	"hardened/sandbox/internal/holderapi"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

const hostname = "sandbox"

var (
	// dockersCapabilities leave out the two that the floor drops.
	dockersCapabilities = []string{
		"CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID", "CAP_KILL", "CAP_SETGID", "CAP_SETUID",
		"CAP_SETPCAP", "CAP_SETFCAP", "CAP_NET_BIND_SERVICE", "CAP_SYS_CHROOT", "CAP_AUDIT_WRITE",
	}
	defaultEnv = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG=C.UTF-8"}
)

// newSpec asks for nothing that the profile would refuse. Policy adds the user namespace and the limits.
func newSpec(job holderapi.Job, profile *policy.Profile) *specs.Spec {
	lowPorts := map[string]string{"net.ipv4.ip_unprivileged_port_start": "0"}
	linux := &specs.Linux{CgroupsPath: job.Cgroup, Sysctl: lowPorts}
	for _, kind := range []specs.LinuxNamespaceType{"mount", "pid", "network", "ipc", "uts", "cgroup"} {
		linux.Namespaces = append(linux.Namespaces, specs.LinuxNamespace{Type: kind})
	}
	first := newProcess(profile, specs.User{})
	first.Args = []string{holderapi.InsidePath, "reap"}
	if servesSudo(profile) {
		first.Args = append(first.Args, "--sudo")
	}
	first.Env = slices.Concat(defaultEnv, job.Env)
	return &specs.Spec{
		Version: specs.Version, Hostname: hostname, Root: &specs.Root{Path: job.Root}, Linux: linux, Process: first,
		Mounts: []specs.Mount{
			mount("/proc", "proc", "nodev", "noexec"),
			mount("/dev", "tmpfs", "mode=755", "size=64k"),
			mount("/dev/pts", "devpts", "noexec", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5", "max=256"),
			mount("/dev/shm", "tmpfs", "nodev", "mode=1777"), // it counts against the memory limit
			mount("/sys", "sysfs", "nodev", "noexec", "ro"),
			mount("/sys/fs/cgroup", "cgroup", "nodev", "noexec", "ro"), // runtimes size their heaps by it
		},
	}
}

func mount(path, kind string, options ...string) specs.Mount {
	return specs.Mount{Destination: path, Type: kind, Source: kind, Options: append(options, "nosuid")}
}

// newProcess returns what all of a user's processes have in common.
func newProcess(profile *policy.Profile, user specs.User) *specs.Process {
	granted := slices.DeleteFunc(slices.Clone(profile.Capabilities()), func(name string) bool {
		return !slices.Contains(dockersCapabilities, name) && !slices.Contains(profile.Permit.Capabilities, name)
	})
	capabilities := &specs.LinuxCapabilities{Bounding: granted}
	if user.UID == 0 {
		capabilities.Effective = granted
		capabilities.Permitted = granted
	}
	user.Umask = new(uint32(0o022))
	return &specs.Process{
		User: user, Cwd: "/", Capabilities: capabilities, NoNewPrivileges: !profile.Permit.NewPrivileges,
		Rlimits: []specs.POSIXRlimit{
			atMost("RLIMIT_NOFILE", unix.RLIMIT_NOFILE, profile.Limits.OpenFiles),
			atMost("RLIMIT_CORE", unix.RLIMIT_CORE, 1), // with 0, the kernel still pipes a dump to the host's collector
		},
	}
}

// atMost returns a limit that any node can grant, since we have it ourselves.
func atMost(name string, resource int, wanted int64) specs.POSIXRlimit {
	var own unix.Rlimit
	_ = unix.Getrlimit(resource, &own)
	limit := min(own.Max, uint64(wanted))
	return specs.POSIXRlimit{Type: name, Soft: limit, Hard: limit}
}

// servesSudo reports whether the first process stands in for sudo, since no setuid program works on a guest kernel.
func servesSudo(profile *policy.Profile) bool {
	return isolation.Of(profile.Isolation).Has(isolation.GuestKernel) && !profile.Require.NoCapabilities
}
