package policy

import (
	"fmt"
	model "hardened/internal/syscalls/syscallstest"
	_ "hardened/internal/testutil/seeded"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"pgregory.net/rapid"
)

// hostPath is a place on an imaginary host, and what it would take to mount it.
type hostPath struct {
	HostPath
	never, neverAsVolume, needsPermit, needsReadOnly, needsEither bool
}

var hostPaths = map[string]hostPath{
	"/srv/rootfs":               {HostPath: HostPath{Resolved: "/srv/rootfs"}},
	"/srv/link":                 {HostPath: HostPath{Resolved: "/srv/data"}},
	"/run/docker.sock.d":        {HostPath: HostPath{Resolved: "/run/docker.sock.d"}},
	"/var/lib/docker/volumes/v": {HostPath: HostPath{Resolved: "/var/lib/docker/volumes/v"}},
	"/":                         {HostPath: HostPath{Resolved: "/"}, never: true},
	"/srv/to-root":              {HostPath: HostPath{Resolved: "/"}, never: true},
	"/srv/bound-root":           {HostPath: HostPath{Resolved: "/srv/bound-root", Holds: []string{"/"}}, never: true},
	"/var/run":                  {HostPath: HostPath{Resolved: "/run"}, never: true},
	"/srv/docker.sock":          {HostPath: HostPath{Resolved: "/srv/docker.sock", IsSocket: true}, never: true},
	"/run/containerd/s/abc":     {HostPath: HostPath{Resolved: "/run/containerd/s/abc", IsSocket: true}, never: true},
	"/etc":                      {HostPath: HostPath{Resolved: "/etc"}, never: true},
	"/srv/records/log": {
		HostPath: HostPath{Resolved: "/srv/records/log", Inside: []string{"/var/lib/hardened"}},
		never:    true,
	},
	"/srv/agent.sock": {HostPath: HostPath{Resolved: "/srv/agent.sock", IsSocket: true}, needsPermit: true},
	"/srv/to-secrets": {HostPath: HostPath{Resolved: "/root/.ssh"}, needsPermit: true},
	"/dev":            {HostPath: HostPath{Resolved: "/dev"}, needsPermit: true},
	"/dev/pts/3":      {HostPath: HostPath{Resolved: "/dev/pts/3"}, needsPermit: true},
	"/dev/console": {
		HostPath:      HostPath{Resolved: "/dev/console", Device: &specs.LinuxDevice{Type: "c", Major: 5, Minor: 1}},
		neverAsVolume: true,
	},
	"/sys/fs/cgroup": {
		HostPath:      HostPath{Resolved: "/sys/fs/cgroup", KernelFS: "cgroup2"},
		needsPermit:   true,
		needsReadOnly: true,
	},
	"/usr/share": {HostPath: HostPath{Resolved: "/usr/share"}, needsEither: true},
}

var (
	fuse   = specs.LinuxDevice{Path: "/dev/fuse", Type: "c", Major: 10, Minor: 229}
	amount = rapid.OneOf(
		rapid.SampledFrom(
			[]int64{-1, 0, 1, 20, 1000, 100_000, 250_000, 64 << 20, 1 << 30, 1 << 40, 1<<63 - 1, -1 << 63},
		),
		rapid.Int64(),
	)
)

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func some[T any](t *rapid.T, choices ...T) []T {
	return rapid.SliceOfN(rapid.SampledFrom(choices), 0, 3).Draw(t, "choices")
}

func maybe[T any](t *rapid.T, value T) *T { return pick(t, nil, &value) }

func drawProfile(t *rapid.T) *Profile {
	list := func(items ...string) string {
		var quoted []string
		for _, item := range some(t, items...) {
			quoted = append(quoted, fmt.Sprintf("%q", item))
		}
		return "[" + strings.Join(quoted, ",") + "]"
	}
	profile := parse(t, fmt.Sprintf(`[profiles.p]
		limits = { memory = %q, swap = %q, cpus = %v }
		ceilings = { memory = %q, swap = "1g", tasks = %d, open_files = %d }
		network = { mode = %q, allow = %s, may_request = %s }
		permit = { capabilities = %s, syscalls = %s, devices = %s, mounts = %s, host_namespaces = %s }
		user_namespace = %q`,
		pick(t, "32m", "1g"), pick(t, "0", "16m"), pick(t, 0.01, 0.333, 3.0), pick(t, "1g", "50%"), pick(t, 100, 5000),
		pick(t, 500, 2<<20),
		pick(t, NetworkAllowlist, NetworkLocalhostOnly, NetworkBlocked), list("192.0.2.1", "db:5432"),
		list("*.example.org:443"),
		list("NET_RAW", "SYS_ADMIN", "NET_ADMIN"), list("ptrace", "mount", "clone3"), list(fuse.Path),
		list("/srv", "/sys", "/usr", "/run", "/etc", "/dev", "/var"), list("network", "pid"),
		pick(t, "engine", "engine", "private"))).profiles["p"]
	profile.Permit.NewPrivileges = pick(t, false, false, false, true)
	return profile
}

func ordinaryRequest() Request {
	sets := slices.Concat(ordinaryCapabilities, trimmedCapabilities)
	request := Request{
		Spec: &specs.Spec{
			Root: &specs.Root{Path: "/srv/rootfs"},
			Process: &specs.Process{
				Args:         []string{"sh"},
				Capabilities: &specs.LinuxCapabilities{Bounding: sets, Effective: sets},
			},
			Mounts: []specs.Mount{
				{Type: "proc", Destination: "/proc"},
				{Type: "sysfs", Destination: "/sys", Options: []string{"ro"}},
			},
			Linux: &specs.Linux{Resources: &specs.LinuxResources{}, Namespaces: []specs.LinuxNamespace{
				{Type: "mount"}, {Type: "network"}, {Type: "pid"}, {Type: "ipc"}, {Type: "uts"},
			}},
			Annotations: map[string]string{},
		},
		Paths:    map[string]HostPath{},
		OwnFiles: []string{"/etc/hardened", "/var/lib/hardened"},
		Devices:  []specs.LinuxDevice{fuse},
	}
	for source, path := range hostPaths {
		request.Paths[source] = path.HostPath
	}
	return request
}

// drawRequest changes a few things in an ordinary request, so that many of its results are granted.
func drawRequest(t *rapid.T) Request {
	r := ordinaryRequest()
	spec, linux := r.Spec, r.Spec.Linux
	var sources []string
	for source := range hostPaths {
		sources = append(sources, source)
	}
	slices.Sort(sources)
	options := func() []string { return some(t, "ro", "ro", "rw", "rro", "rrw", "nosuid", "remount") }
	mutations := []func(){
		func() { mutateProcess(t, spec.Process) },
		func() { linux.Resources = drawResources(t) },
		func() { linux.Resources = drawResources(t) },
		func() { linux.Seccomp = model.Request(t, "fchmodat2") },
		func() {
			linux.Namespaces = linux.Namespaces[pick(t, 0, 0, 1):max(len(linux.Namespaces)-pick(t, 0, 1), 1)]
		},
		func() {
			linux.Namespaces = append(
				[]specs.LinuxNamespace{{Type: "mount", Path: "/proc/7/ns/mnt"}},
				linux.Namespaces[1:]...)
		},
		func() { r.HostNamespaces = some[specs.LinuxNamespaceType](t, "network", "pid", "ipc") },
		func() {
			linux.MaskedPaths, linux.ReadonlyPaths = some(t, "/proc/kcore", "/x"), some(t, "/proc/sys", "/y")
		},
		func() { spec.Root = &specs.Root{Path: pick(t, sources...)} },
		func() {
			spec.Mounts = append(
				spec.Mounts,
				specs.Mount{
					Source:      pick(t, sources...),
					Destination: "/v",
					Options:     append(options(), pick(t, "bind", "rbind")),
				},
			)
		},
		func() {
			spec.Mounts = append(spec.Mounts, specs.Mount{
				Type: pick(
					t,
					"bind",
					"tmpfs",
					"proc",
					"sysfs",
					"cgroup",
					"cgroup2",
					"overlay",
					"ext4",
					"",
				),
				Source:      pick(t, sources...),
				Destination: pick(t, "/v", "/sys", "/proc"),
				Options:     options(),
			})
		},
		func() {
			linux.Devices = append(
				linux.Devices,
				specs.LinuxDevice{
					Path:  pick(t, fuse.Path, "/dev/null"),
					Type:  pick(t, "c", "b", "u"),
					Major: pick[int64](t, 1, 10),
					Minor: pick[int64](t, 1, 3, 229),
				},
			)
		},
		func() {
			linux.Resources = copyOf(linux.Resources)
			linux.Resources.Devices = append(linux.Resources.Devices, specs.LinuxDeviceCgroup{
				Allow: pick(t, true, false), Type: pick(t, "", "a", "b", "c"), Access: pick(t, "rwm", "m", "r"),
				Major: maybe(t, pick[int64](t, 1, 5, 10, -1)), Minor: maybe(t, pick[int64](t, 1, 3, 200, 229)),
			})
		},
		func() {
			key := pick(
				t,
				"hardened.limits.memory",
				"hardened.limits.cpus",
				"hardened.limits.tasks",
				"hardened.limits.swap",
				"hardened.limits.open_files",
				"org.systemd.property.MemoryMax",
			)
			spec.Annotations[key] = pick(t, "0", "-1", "2", "200", "100m", "100%", "9t", "max")
		},
		func() {
			spec.Annotations[allowAnnotation] = strings.Join(
				some(
					t,
					"a.example.org:443",
					"*.b.example.org:443",
					"db:5432",
					"a.example.org",
					"example.org:443",
					"badexample.org:443",
					"*.org:443",
					"0.0.0.0/0:443",
				),
				",",
			)
		},
		func() {
			r.NoPivot, linux.NetDevices = pick(
				t,
				true,
				false,
			), pick(
				t,
				nil,
				map[string]specs.LinuxNetDevice{"eth0": {}},
			)
		},
		func() {
			r.Descriptors = some(t, Descriptor{}, Descriptor{IsDirectory: true}, Descriptor{IsNetworkSocket: true})
		},
	}
	for _, i := range rapid.SliceOfNDistinct(rapid.IntRange(0, len(mutations)-1), 1, 3, rapid.ID).Draw(t, "mutations") {
		mutations[i]()
	}
	return r
}

func mutateProcess(t *rapid.T, p *specs.Process) {
	for _, change := range some(t, 0, 0, 1, 1, 2, 3) {
		switch change {
		case 0:
			set := func() []string {
				return some(
					t,
					"CAP_KILL",
					"CAP_KILL",
					"CAP_NET_RAW",
					"CAP_MKNOD",
					"CAP_NET_RAW",
					"CAP_SYS_ADMIN",
					"CAP_SYS_MODULE",
					"cap_sys_admin",
				)
			}
			p.Capabilities = pick(
				t,
				nil,
				&specs.LinuxCapabilities{Bounding: set()},
				&specs.LinuxCapabilities{Ambient: set()},
				&specs.LinuxCapabilities{Inheritable: set()},
			)
		case 1:
			p.Rlimits = append(p.Rlimits, specs.POSIXRlimit{
				Type: pick(
					t,
					openFilesRlimit,
					openFilesRlimit,
					realTimeRlimit,
					"RLIMIT_CORE",
				),
				Soft: uint64(amount.Draw(t, "soft")),
				Hard: uint64(amount.Draw(t, "hard")),
			})
		case 2:
			p.OOMScoreAdj = maybe(t, pick(t, -1000, -998, 0, 1000))
		case 3:
			p.Scheduler = &specs.Scheduler{Policy: pick(t, specs.SchedBatch, specs.SchedFIFO, specs.SchedDeadline)}
			p.IOPriority = maybe(t, specs.LinuxIOPriority{Class: pick(t, specs.IOPRIO_CLASS_RT, specs.IOPRIO_CLASS_BE)})
		}
	}
}

func drawResources(t *rapid.T) *specs.LinuxResources {
	r := &specs.LinuxResources{}
	number := func() *int64 { return maybe(t, amount.Draw(t, "amount")) }
	for _, section := range some(t, 0, 0, 1, 1, 2, 3) {
		switch section {
		case 0:
			r.Memory = &specs.LinuxMemory{
				Limit:            number(),
				Swap:             number(),
				DisableOOMKiller: maybe(t, pick(t, false, false, true)),
			}
		case 1:
			r.CPU = &specs.LinuxCPU{
				Quota:           number(),
				Period:          maybe(t, uint64(amount.Draw(t, "period"))),
				RealtimeRuntime: maybe(t, pick[int64](t, 0, 0, -1, 9)),
			}
		case 2:
			r.Pids = &specs.LinuxPids{Limit: number()}
		case 3:
			r.Unified = map[string]string{
				pick(t, "memory.max", "memory.swap.max", "cpu.max", "pids.max", "memory.high", "io.max",
					"io./../pids.max"): pick(
					t,
					"max",
					"0",
				),
			}
		}
	}
	return pick(t, r, r, r, nil)
}
