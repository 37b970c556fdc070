package bundle

import (
	"hardened/internal/jsonfile"
	"hardened/policy"
	"path/filepath"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Names returns what people call a container: its Docker name, or its name in its pod and
// the pod's "namespace/name". They serve to find its record, and decide nothing.
func Names(id string, spec *specs.Spec) (name, pod string) {
	const cri = "io.kubernetes.cri."
	if podName := spec.Annotations[cri+"sandbox-name"]; podName != "" {
		return spec.Annotations[cri+"container-name"], spec.Annotations[cri+"sandbox-namespace"] + "/" + podName
	}
	// Docker does not send the name, but keeps it beside the hosts and hostname files that it mounts.
	for _, mount := range spec.Mounts {
		if dir := filepath.Dir(mount.Source); strings.HasSuffix(dir, "/containers/"+id) {
			var docker struct{ Name string }
			_ = jsonfile.Read(filepath.Join(dir, "config.v2.json"), &docker)
			return strings.TrimPrefix(docker.Name, "/"), ""
		}
	}
	return "", ""
}

// TerminationLog returns the host's path of the file whose text Kubernetes shows as a container's last message, if any.
func TerminationLog(spec *specs.Spec) string {
	const cri = "io.kubernetes.cri."
	// A pod chooses where it is mounted, so go by where the kubelet keeps it.
	home := "/pods/" + spec.Annotations[cri+"sandbox-uid"] + "/containers/" + spec.Annotations[cri+"container-name"]
	for _, mount := range spec.Mounts {
		if policy.IsBind(mount) && strings.HasSuffix(filepath.Dir(mount.Source), home) {
			return mount.Source
		}
	}
	return ""
}
