package rig

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

const (
	clusterDir = "/run/cluster"
	// NodeAddress is the node's. The kubelet will not have a loopback one.
	NodeAddress = "192.0.2.1"
)

const kubeconfig = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: ` + clusterDir + `/certs/apiserver.crt}}]
users: [{name: admin, user: {token: %s}}]
`

const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 10Mi}
volumePluginDir: ` + clusterDir + `/plugins
`

// The kubelet overwrites settings of the whole machine. This shows it scratch copies of them.
const kubeletScript = `mount --make-rprivate /proc
for name in kernel/panic kernel/panic_on_oops kernel/keys/root_maxbytes kernel/keys/root_maxkeys vm/overcommit_memory vm/panic_on_oom; do
	copy=$(mktemp)
	cat "/proc/sys/$name" >"$copy"
	mount --bind "$copy" "/proc/sys/$name"
done
exec kubelet "$@"`

// StartKubernetes starts a cluster of one node on the running containerd, with no DNS and no
// kube-proxy. It needs the make target "kubernetes", and puts kubectl and helm on PATH.
func StartKubernetes() error {
	if err := writeClusterFiles(); err != nil {
		return err
	}
	const client = " --kubeconfig " + clusterDir + "/kubeconfig"
	const controller = client + " --leader-elect=false --secure-port 0"
	always := func() error { return nil }
	for _, part := range []struct {
		cmd   *exec.Cmd
		ready func() error
	}{
		{command("etcd --unsafe-no-fsync --data-dir " + clusterDir + "/etcd"), always},
		{
			command(`kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address ` + NodeAddress + `
			--cert-dir DIR/certs --token-auth-file DIR/tokens --authorization-mode RBAC --allow-privileged --service-cluster-ip-range 10.96.0.0/24
			--service-account-key-file DIR/key --service-account-signing-key-file DIR/key --service-account-issuer https://cluster.test`),
			func() error { return Kubectl("get --raw /readyz").Err() },
		},
		{command("kube-scheduler" + controller), always},
		{command("kube-controller-manager --root-ca-file DIR/certs/apiserver.crt --flex-volume-plugin-dir DIR/plugins" + controller), always},
		{
			exec.Command("unshare", append([]string{"--mount", "--propagation", "unchanged", "sh", "-ec", kubeletScript},
				command("kubelet --config DIR/kubelet.yaml --node-ip "+NodeAddress+client).Args...)...),
			func() error {
				return errors.Join(Kubectl("wait --for condition=Ready --timeout 1s node/private").Err(), Kubectl("get serviceaccount/default configmap/kube-root-ca.crt").Err())
			},
		},
	} {
		if _, err := StartDaemon(part.cmd, part.ready); err != nil {
			return err
		}
	}
	return nil
}

func writeClusterFiles() error {
	// Only what we need: the rest of that folder would hide the machine's own programs.
	if err := linkPrograms(Built("kubernetes"), "etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubelet", "kubectl", "helm"); err != nil {
		return err
	}
	token := rand.Text()
	write := func(name, content string) error { return os.WriteFile(clusterDir+"/"+name, []byte(content), 0o600) }
	return errors.Join(
		os.MkdirAll(clusterDir, 0o700), bringUp("lo", []string{NodeAddress + "/32"}),
		write("tokens", token+",admin,admin,system:masters\n"), write("kubeconfig", fmt.Sprintf(kubeconfig, token)), write("kubelet.yaml", kubeletConfig),
		Run("openssl", "genrsa", "-out", clusterDir+"/key", "2048").Err(),
		os.Setenv("KUBECONFIG", clusterDir+"/kubeconfig"), os.Setenv("KUBECACHEDIR", clusterDir+"/cache"),
	)
}

func command(line string) *exec.Cmd {
	words := strings.Fields(strings.ReplaceAll(line, "DIR", clusterDir))
	return exec.Command(words[0], words[1:]...)
}

// Kubectl runs kubectl with some words that are split at spaces, and then more that are not.
func Kubectl(words string, more ...string) Result {
	return Run("kubectl", append(strings.Fields(words), more...)...)
}

// StartCluster starts containerd and Kubernetes, with one more image and a RuntimeClass for each handler.
func (f Fixture) StartCluster(root, image string, handlers ...string) error {
	containerd, err := StartContainerd(f.Root, "")
	if err != nil {
		return err
	}
	if err := errors.Join(containerd.Register(), ImportCRIImage(root, image)); err != nil {
		return err
	}
	if err := StartKubernetes(); err != nil {
		return err
	}
	return AddRuntimeClasses(handlers...)
}

// AddRuntimeClasses names each after its handler.
func AddRuntimeClasses(handlers ...string) error {
	const class = "apiVersion: node.k8s.io/v1\nkind: RuntimeClass\nmetadata: {name: %[1]s}\nhandler: %[1]s"
	var objects []string
	for _, handler := range handlers {
		objects = append(objects, fmt.Sprintf(class, handler))
	}
	return Apply(strings.Join(objects, "\n---\n")).Err()
}

// Apply creates or changes the objects of a manifest.
func Apply(manifest string) Result {
	cmd := exec.Command("kubectl", "apply", "--validate=false", "--filename", "-")
	cmd.Stdin = strings.NewReader(manifest)
	return RunCmd(cmd)
}
