package policy

import (
	"hardened/internal/paths"
	"path"
	"slices"
	"strings"
)

// Places on the host that a mount must not expose, or not without a permit.
var (
	// engineSockets each start a privileged container for whoever can connect.
	engineSockets = []string{
		"/run/docker.sock", "/run/docker/containerd/containerd.sock", "/run/containerd/containerd.sock", "/run/containerd/s",
		"/run/k3s/containerd/containerd.sock", "/run/podman/podman.sock", "/run/crio/crio.sock", "/run/cri-dockerd.sock",
		"/run/buildkit/buildkitd.sock", "/run/systemd/private", "/run/dbus/system_bus_socket",
	}
	// sharedStores hold what belongs to all containers. One container's volumes lie below them.
	sharedStores = []string{
		"/dev", "/var/lib/docker/containers", "/var/lib/docker/volumes", "/var/lib/docker/overlay2",
		"/var/lib/containerd", "/var/lib/containers", "/var/lib/kubelet/pods",
	}
	// hostChannels are the host's terminals and message queues. No device rule keeps a container from them.
	hostChannels = []string{"/dev/pts", "/dev/mqueue"}
	// credentials are dangerous even to read.
	credentials = []string{"/etc/shadow", "/etc/kubernetes", "/var/lib/kubelet/pki", "/root/.ssh"}
	// systemFolders hold what the host runs as root.
	systemFolders = []string{"/etc", "/usr", "/bin", "/sbin", "/lib", "/boot", "/var/spool/cron"}
)

// Landmarks lists the places on the host that matter to the decision on a mount.
// The caller says how each of [Request.Paths] relates to them.
func (r *Request) Landmarks() []string {
	return slices.Concat([]string{"/"}, engineSockets, r.EngineSockets, r.OwnFiles, sharedStores, hostChannels, credentials, systemFolders)
}

// EngineSocketNames are the file names by which a container engine's socket is known in any folder.
func EngineSocketNames() []string {
	var names []string
	for _, socket := range engineSockets {
		if name := path.Base(socket); strings.HasSuffix(name, ".sock") && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// holding returns the first of the landmarks that is at or below the path.
func (h HostPath) holding(landmarks []string) (string, bool) {
	return first(landmarks, func(l string) bool { return paths.IsAtOrBelow(l, h.Resolved) || slices.Contains(h.Holds, l) })
}

// touching is like holding, but also finds a landmark that the path is a part of.
func (h HostPath) touching(landmarks []string) (string, bool) {
	if landmark, ok := h.holding(landmarks); ok {
		return landmark, true
	}
	return first(landmarks, func(l string) bool { return paths.IsAtOrBelow(h.Resolved, l) || slices.Contains(h.Inside, l) })
}

func first(list []string, matches func(string) bool) (string, bool) {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return list[i], true
	}
	return "", false
}
