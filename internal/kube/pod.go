// Package kube reads what Kubernetes and its engines say of a container.
package kube

import (
	"fmt"
	"path"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Pod says which pod a container is in. Its fields are empty if the annotations do not say.
type Pod struct {
	Namespace, Name, UID string
	// Container is the container's name within the pod. The pause container has none.
	Container string
}

// NamespaceKey is containerd's annotation for a pod's namespace.
const NamespaceKey = "io.kubernetes.cri.sandbox-namespace"

// The annotations in which containerd, the kubelet and CRI-O each say the same thing.
// CRI-O passes on all of a pod's own annotations, and then writes the kubelet's over them.
var (
	NamespaceKeys = []string{NamespaceKey, "io.kubernetes.pod.namespace", "io.kubernetes.cri-o.Namespace"}
	nameKeys      = []string{"io.kubernetes.cri.sandbox-name", "io.kubernetes.pod.name", "io.kubernetes.cri-o.KubeName"}
	uidKeys       = []string{"io.kubernetes.cri.sandbox-uid", "io.kubernetes.pod.uid"}
	containerKeys = []string{"io.kubernetes.cri.container-name", "io.kubernetes.container.name"}
)

// pauseName is CRI-O's for the pause container. Kubernetes lets no other have capitals.
const pauseName = "POD"

// PodOf fails if two annotations disagree. An engine writes only some of them, so the pod's author wrote the other.
func PodOf(annotations map[string]string) (Pod, error) {
	var disagreement error
	valueOf := func(keys []string) (found string) {
		source := ""
		for _, key := range keys {
			switch value := annotations[key]; {
			case value == "", value == found:
			case source == "":
				found = value
				source = key
			case disagreement == nil:
				disagreement = fmt.Errorf("%s is %.64q, but %s is %.64q", source, found, key, value)
			}
		}
		return found
	}
	pod := Pod{valueOf(NamespaceKeys), valueOf(nameKeys), valueOf(uidKeys), valueOf(containerKeys)}
	if disagreement != nil {
		return Pod{}, disagreement
	}
	if pod.Container == pauseName {
		pod.Container = ""
	}
	return pod, nil
}

// Engine is one that serves the kubelet. The zero value is any other caller.
type Engine string

// Each engine's value is the annotation that it writes after a pod's own, to mark the pause container.
const (
	Containerd Engine = "io.kubernetes.cri.container-type"
	CRIO       Engine = "io.kubernetes.cri-o.ContainerType"
)

// EngineOf goes by what no container's author chooses: containerd ends the runtime's state
// folder with its own namespace, and CRI-O puts its name before the id in the cgroup's.
func EngineOf(stateFolder, id string, spec *specs.Spec) Engine {
	switch cgroup := spec.Linux.CgroupsPath; {
	case path.Base(stateFolder) == "k8s.io":
		return Containerd
	case strings.HasSuffix(cgroup, ":crio:"+id), strings.HasSuffix(cgroup, "/crio-"+id):
		return CRIO
	}
	return ""
}

// ClaimedEngine takes a request at its word.
func ClaimedEngine(annotations map[string]string) Engine {
	for _, engine := range []Engine{CRIO, Containerd} {
		if _, ok := annotations[string(engine)]; ok {
			return engine
		}
	}
	return ""
}

// IsPause reports whether the engine vouches for a container being a pod's pause container.
func (e Engine) IsPause(annotations map[string]string) bool {
	return e != "" && annotations[string(e)] == "sandbox"
}
