package policy

import (
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func planMountOf(t *testing.T, source, mode string) error {
	t.Helper()
	request := ordinaryRequest()
	request.Paths[source] = HostPath{Resolved: source}
	request.Spec.Mounts = append(
		request.Spec.Mounts,
		specs.Mount{Source: source, Destination: "/v", Options: []string{"rbind", mode}},
	)
	_, err := parse(t, "").profiles["default"].Plan(request, testNode)
	return err
}

func TestNoDistributionsControlsAreMountedUnasked(t *testing.T) {
	for source := range strings.FieldsSeq(`
		/etc/rancher/k3s/k3s.yaml /etc/rancher/rke2 /var/lib/rancher /var/lib/rancher/k3s/server/tls
		/var/lib/rancher/k3s/agent/kubelet.kubeconfig /var/lib/rancher/rke2/agent/pod-manifests /run/k3s /run/nri
		/var/lib/k0s/pki/admin.conf /var/lib/k0s/kubelet/pods /run/k0s/status.sock /var/snap
		/var/snap/microk8s/8148/credentials
		/var/snap/microk8s/common/run /var/snap/microk8s/common/var/lib/kubelet/pki /var/lib/minikube/certs
		/kind/kubeadm.conf
		/var/lib/etcd/member /var/lib/kubelet/kubeconfig /var/lib/kubelet/config.json /var/lib/kubelet/device-plugins
		/system /system/secrets/kubernetes /home/kubernetes/kube-env /home/me/.kube/config /root/.kube /etc/cni/net.d
		/var/lib/containerd/io.containerd.metadata.v1.bolt/meta.db /run/containerd/runc/k8s.io
		/run/containerd/containerd.sock.ttrpc
		/run/containerd/io.containerd.runtime.v2.task/k8s.io /var/lib/containers/storage
		/var/lib/containers/storage/db.sql
		/run/containers /var/lib/docker/swarm/certificates /var/snap/docker/current/config /var/snap/lxd/common/lxd
		/var/lib/incus`) {
		if err := planMountOf(t, source, "ro"); err == nil {
			t.Errorf("%s was mounted", source)
		}
	}
	for source := range strings.FieldsSeq("/opt/cni/bin /opt/nri/plugins /run/cdi /run/systemd/system") {
		if planMountOf(t, source, "rw") == nil || planMountOf(t, source, "ro") != nil {
			t.Errorf("%s is not read-only", source)
		}
	}
}

func TestEachDistributionsOwnMountsForAContainerPass(t *testing.T) {
	for source := range strings.FieldsSeq(`
		/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/ID/rootfs /var/lib/rancher/k3s/storage/pvc-1
		/var/lib/rancher/rke2/agent/containerd/io.containerd.grpc.v1.cri/sandboxes/ID/hostname
		/run/k0s/containerd/io.containerd.grpc.v1.cri/sandboxes/ID/shm /var/lib/k0s/kubelet/pods/UID/etc-hosts
		/var/snap/microk8s/common/var/lib/kubelet/pods/UID/volumes/v /var/snap/microk8s/common/default-storage/pvc-1
		/var/snap/microk8s/common/run/containerd/io.containerd.runtime.v2.task/k8s.io/ID/rootfs
		/var/snap/docker/common/var-lib-docker/btrfs/subvolumes/ID /var/lib/docker/rootfs/overlayfs/ID
		/var/lib/kubelet/plugins/kubernetes.io/csi/driver/ID/globalmount
		/run/containers/storage/overlay-containers/ID/userdata/shm
		/var/lib/containers/storage/volumes/v/_data /run/libpod/infra-container
		/var/lib/nerdctl/1935db59/volumes/default/v
		/home /home/me /srv /opt/app /var/log`) {
		if err := planMountOf(t, source, "rw"); err != nil {
			t.Error(err)
		}
	}
}

func TestAPermitThatOnceOpenedAFurtherSocketIsNoMistake(t *testing.T) {
	parse(t, `profiles.p.permit.mounts = ["/run/nri/nri.sock", "/var/lib/incus/unix.socket"]`)
}
