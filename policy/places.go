package policy

import (
	"slices"
	"strings"
	"sync"
)

// Where engines and distributions of Kubernetes keep things. /var/run is a link to /run.
var (
	// engineSockets each start a privileged container for whoever can connect. A permit for one is a mistake.
	engineSockets = strings.Fields(`
		/run/docker.sock /run/docker/containerd/containerd.sock /run/containerd/containerd.sock /run/containerd/s
		/run/k3s/containerd/containerd.sock /run/podman/podman.sock /run/crio/crio.sock /run/cri-dockerd.sock
		/run/buildkit/buildkitd.sock /run/systemd/private /run/dbus/system_bus_socket`)
	// furtherSockets do so too. A permit for one has no effect, but is no mistake,
	// since configs in use have such permits.
	furtherSockets = strings.Fields(`
		/run/nri/nri.sock /run/containerd/containerd.sock.ttrpc /run/docker/containerd/containerd.sock.ttrpc
		/run/k3s/containerd/containerd.sock.ttrpc /run/k3s/cri-dockerd/cri-dockerd.sock /run/k0s/containerd.sock
		/var/snap/microk8s/common/run/containerd.sock /run/snap.docker/containerd/containerd.sock
		/system/run/containerd/containerd.sock /system/run/machined/machine.sock
		/run/dockershim.sock /run/host-containerd/containerd.sock /run/api.sock
		/var/lib/lxd/unix.socket /var/snap/lxd/common/lxd/unix.socket /var/lib/incus/unix.socket /run/incus/unix.socket
		/run/libvirt/libvirt-sock /run/libvirt/virtqemud-sock /run/snapd.socket`)

	dockerRoots     = []string{"/var/lib/docker", "/var/snap/docker/common/var-lib-docker"}
	containerdRoots = strings.Fields(`
		/var/lib/containerd /var/lib/docker/containerd/daemon /var/lib/rancher/k3s/agent/containerd
		/var/lib/rancher/rke2/agent/containerd /var/lib/k0s/containerd /var/snap/microk8s/common/var/lib/containerd`)
	containerdStates = strings.Fields(`
		/run/containerd /run/docker/containerd/daemon /run/k3s/containerd /run/k0s/containerd
		/var/snap/microk8s/common/run/containerd /run/snap.docker/containerd/daemon`)
	kubeletRoots = []string{"/var/lib/kubelet", "/var/lib/k0s/kubelet", "/var/snap/microk8s/common/var/lib/kubelet"}

	// hostChannels are the host's terminals and message queues. No device rule keeps a container from them.
	hostChannels = []string{"/dev/pts", "/dev/mqueue"}
	// credentials are dangerous even to read.
	credentials = strings.Fields(`
		/etc/shadow /root/.ssh /root/.kube /root/.minikube /root/.talos /root/.docker /root/.config/containers
		/etc/kubernetes /var/lib/kubelet/pki /var/lib/etcd /etc/etcd /etc/cni
		/etc/rancher /etc/k0s /etc/eks /etc/srv/kubernetes /var/lib/minikube /kind /system/secrets /system/state
		/etc/machine-config-daemon /etc/mcs-machine-config-content.json /var/lib/microshift
		/var/lib/cloud /run/cloud-init /var/lib/waagent
		/etc/docker /etc/containerd /etc/crio /etc/containers /etc/buildkit /run/containers/0`)
	// credentialPatterns lie in folders that people mount for other reasons. Those hold one only if it exists.
	credentialPatterns = strings.Fields(`
		/home/kubernetes /srv/kubernetes /etc/ssl/etcd /opt/azure /var/lib/kubelet/plugins/*/csi.sock
		/home/*/.kube /home/*/.minikube /home/*/.talos /var/home/*/.kube`)
	// systemFolders hold what the host runs as root.
	systemFolders = strings.Fields(`
		/etc /usr /bin /sbin /lib /boot /var/spool/cron /run/systemd/system /run/systemd/transient
		/opt/bin /opt/cni /opt/containerd /opt/nri /run/cdi /var/lib/cni /var/lib/snapd`)
)

// sharedStores hold what belongs to all containers. One container's root and volumes lie below them.
var sharedStores = sync.OnceValue(func() []string {
	const tasks, cri = "io.containerd.runtime.v2.task/", "io.containerd.grpc.v1.cri/"
	return slices.Concat(
		[]string{"/dev"},
		dockerRoots,
		within(dockerRoots, "containers", "volumes", "overlay2", "rootfs/overlayfs", "buildkit"),
		containerdRoots,
		within(containerdRoots, "io.containerd.snapshotter.v1.overlayfs/snapshots", cri+"sandboxes", cri+"containers"),
		containerdStates,
		within(containerdStates, tasks+"k8s.io", tasks+"moby", tasks+"default", cri+"sandboxes"),
		within(kubeletRoots, "pods", "plugins"),
		[]string{"/var/lib/containers"},
		within([]string{"/var/lib/containers/storage"}, "overlay", "overlay-containers", "volumes"),
		strings.Fields(`/run/containers/storage/overlay-containers /run/libpod /var/lib/buildkit /var/lib/nerdctl
			/var/lib/rancher/k3s/storage /var/snap/microk8s/common/default-storage`),
	)
})

// engineState is what an engine knows of its containers and images, and acts on as root.
var engineState = sync.OnceValue(func() []string {
	return slices.Concat(
		within(dockerRoots, "image", "network", "swarm"),
		within(containerdRoots, "io.containerd.metadata.v1.bolt", "io.containerd.content.v1.content"),
		within([]string{"/var/lib/containers/storage"}, "db.sql", "libpod", "secrets",
			"overlay-images", "overlay-layers"),
		strings.Fields(`/run/runc /run/crun /run/containerd/runc /run/crio/exits /run/nri
			/run/docker/runtime-runc /run/docker/plugins /run/docker/swarm`),
	)
})

// controlFolders control a node or a cluster, all but what lies in a shared store within them.
var controlFolders = strings.Fields(`
	/var/lib/kubelet /var/lib/rancher/k3s /var/lib/rancher/rke2 /run/k3s /var/lib/k0s /run/k0s
	/var/snap/microk8s /var/snap/k8s /var/snap/docker /system/run /system/var
	/var/lib/lxd /var/snap/lxd /var/lib/incus /var/lib/lxc`)

func within(folders []string, names ...string) (places []string) {
	for _, folder := range folders {
		for _, name := range names {
			places = append(places, folder+"/"+name)
		}
	}
	return places
}
