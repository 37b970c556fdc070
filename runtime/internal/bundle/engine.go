package bundle

import (
	"hardened/internal/kube"
	"hardened/internal/layout"
	"hardened/internal/node/enginenames"
	"hardened/policy"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// Names returns what people call a container: its name in its engine, or its name in its pod and
// the pod's "namespace/name". They serve to find its record, and decide nothing.
// It notes where the engine keeps its names, so that whoever reads the records can see a rename.
func Names(id, dir string, spec *specs.Spec) (name, pod string) {
	if in, _ := kube.PodOf(spec.Annotations); in.Name != "" {
		return in.Container, in.Namespace + "/" + in.Name
	}
	store, name := enginenames.Find(id, dir, spec)
	if name != "" {
		store.Remember(layout.RecordsDir)
	}
	return name, ""
}

// OpenTerminationLog opens the file whose text Kubernetes shows as a container's last message. It is nil if none opens.
func OpenTerminationLog(spec *specs.Spec) *os.File {
	pod, _ := kube.PodOf(spec.Annotations)
	// A pod chooses where it is mounted, so go by where the kubelet keeps it.
	folder := "/pods/" + pod.UID + "/containers/" + pod.Container
	for _, mount := range spec.Mounts {
		if policy.IsBind(mount) && strings.HasSuffix(filepath.Dir(mount.Source), folder) {
			log, _ := os.OpenFile(mount.Source, os.O_WRONLY|os.O_APPEND|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
			return log
		}
	}
	return nil
}
