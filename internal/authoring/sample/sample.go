// Package sample makes the request that an engine would, where there is neither an engine nor its node to ask.
package sample

import (
	"hardened/internal/layout"
	"hardened/internal/paths"
	"hardened/policy"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Capabilities are those that Docker and containerd give unasked.
func Capabilities() []string {
	return strings.Fields(`CAP_CHOWN CAP_DAC_OVERRIDE CAP_FSETID CAP_FOWNER CAP_MKNOD CAP_NET_RAW CAP_SETGID
		CAP_SETUID CAP_SETFCAP CAP_SETPCAP CAP_NET_BIND_SERVICE CAP_SYS_CHROOT CAP_KILL CAP_AUDIT_WRITE`)
}

// Spec is a container that asks for nothing.
func Spec() *specs.Spec {
	mount := func(kind, destination string, options ...string) specs.Mount {
		return specs.Mount{Type: kind, Source: kind, Destination: destination, Options: options}
	}
	return &specs.Spec{
		Root:        &specs.Root{Path: "/rootfs"},
		Process:     &specs.Process{Cwd: "/"},
		Annotations: map[string]string{},
		Mounts: []specs.Mount{
			mount("proc", "/proc"), mount("tmpfs", "/dev"), mount("devpts", "/dev/pts"), mount("tmpfs", "/dev/shm"),
			mount("mqueue", "/dev/mqueue"), mount("sysfs", "/sys", "ro"), mount("cgroup", "/sys/fs/cgroup", "ro"),
		},
		Linux: &specs.Linux{
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.MountNamespace},
				{Type: specs.PIDNamespace},
				{Type: specs.NetworkNamespace},
				{Type: specs.IPCNamespace},
				{Type: specs.UTSNamespace},
			},
			Resources: &specs.LinuxResources{Devices: []specs.LinuxDeviceCgroup{{Access: "rwm"}}},
			MaskedPaths: strings.Fields(`/proc/asound /proc/acpi /proc/interrupts /proc/kcore /proc/keys
				/proc/latency_stats /proc/timer_list /proc/timer_stats /proc/sched_debug /proc/scsi
				/sys/firmware /sys/devices/virtual/powercap`),
			ReadonlyPaths: strings.Fields("/proc/bus /proc/fs /proc/irq /proc/sys /proc/sysrq-trigger"),
		},
	}
}

// AddUserNamespace gives a container users of its own.
func AddUserNamespace(spec *specs.Spec) {
	users := []specs.LinuxIDMapping{{HostID: 1 << 16, Size: 1 << 16}}
	spec.Linux.Namespaces = append(spec.Linux.Namespaces, specs.LinuxNamespace{Type: specs.UserNamespace})
	spec.Linux.UIDMappings = users
	spec.Linux.GIDMappings = users
}

// TokenVolume is the source of any volume with a service account's token.
const TokenVolume = "/var/lib/kubelet/pods/POD/volumes/projected-token"

// Request takes each path that a spec names to be what its name says.
func Request(spec *specs.Spec, config *policy.Config, profile *policy.Profile) policy.Request {
	request := policy.Request{
		Spec:     spec,
		Paths:    map[string]policy.HostPath{spec.Root.Path: hostPath(spec.Root.Path)},
		OwnFiles: append(layout.OwnFolders(), config.SecretFiles()...),
		InImage:  map[string]string{},
	}
	for _, folder := range profile.PathsInImage() {
		request.InImage[folder] = folder
	}
	for _, mount := range spec.Mounts {
		if !policy.IsBind(mount) {
			continue
		}
		source := hostPath(mount.Source)
		if isDevice(source.Resolved) {
			// Only the node knows its numbers. These are no other device's.
			source.Device = &specs.LinuxDevice{Path: source.Resolved, Type: "c", Minor: int64(len(request.Devices))}
			source.IsFolder = false
			request.Devices = append(request.Devices, *source.Device)
		}
		request.Paths[mount.Source] = source
	}
	request.Devices = append(request.Devices, spec.Linux.Devices...)
	return request
}

func hostPath(name string) policy.HostPath {
	resolved := path.Clean(name)
	if paths.IsAtOrBelow(resolved, "/var/run") {
		resolved = strings.TrimPrefix(resolved, "/var")
	}
	isSocket := slices.Contains([]string{".sock", ".socket"}, path.Ext(resolved))
	top, _, _ := strings.Cut(strings.TrimPrefix(resolved, "/"), "/")
	return policy.HostPath{
		Resolved:   resolved,
		IsSocket:   isSocket,
		IsFolder:   !isSocket && !slices.Contains(engineFiles, path.Base(resolved)),
		HoldsToken: paths.IsAtOrBelow(resolved, TokenVolume),
		KernelFS:   map[string]string{"proc": "proc", "sys": "sysfs"}[top],
	}
}

// engineFiles are the names under which engines keep what they add to each container.
var engineFiles = []string{"hosts", "etc-hosts", "hostname", "resolv.conf", "termination-log"}

func isDevice(file string) bool {
	name, isInDev := strings.CutPrefix(file, "/dev/")
	first, _, _ := strings.Cut(name, "/")
	ordinary := strings.Fields("null zero full random urandom tty ptmx pts shm mqueue hugepages log")
	return isInDev && !slices.Contains(ordinary, first)
}
