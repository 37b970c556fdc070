package bundle

import (
	"hardened/internal/jsonfile"
	"hardened/internal/kube"
	"hardened/policy"
	"path/filepath"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Names returns what people call a container: its Docker name, or its name in its pod and
// the pod's "namespace/name". They serve to find its record, and decide nothing.
func Names(id string, spec *specs.Spec) (name, pod string) {
	if in, _ := kube.PodOf(spec.Annotations); in.Name != "" {
		return in.Container, in.Namespace + "/" + in.Name
	}
	return strings.TrimPrefix(readDocker(id, spec).Name, "/"), ""
}

// DockerLabels returns a container's labels and its image's, if the engine is Docker.
func DockerLabels(id string, spec *specs.Spec) map[string]string {
	return readDocker(id, spec).Config.Labels
}

// dockerContainer is what Docker does not send, but keeps beside the hosts and hostname files that it mounts.
type dockerContainer struct {
	Name   string
	Config struct{ Labels map[string]string }
}

func readDocker(id string, spec *specs.Spec) (container dockerContainer) {
	for _, mount := range spec.Mounts {
		if dir := filepath.Dir(mount.Source); strings.HasSuffix(dir, "/containers/"+id) {
			_ = jsonfile.Read(filepath.Join(dir, "config.v2.json"), &container)
			break
		}
	}
	return container
}

// TerminationLog returns the host's path of the file whose text Kubernetes shows as a container's last message, if any.
func TerminationLog(spec *specs.Spec) string {
	pod, _ := kube.PodOf(spec.Annotations)
	// A pod chooses where it is mounted, so go by where the kubelet keeps it.
	home := "/pods/" + pod.UID + "/containers/" + pod.Container
	for _, mount := range spec.Mounts {
		if policy.IsBind(mount) && strings.HasSuffix(filepath.Dir(mount.Source), home) {
			return mount.Source
		}
	}
	return ""
}
