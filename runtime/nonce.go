package runtime

import (
	"encoding/hex"
	"hardened/internal/kube"
	"hardened/internal/node/nodekey"
	"hardened/policy"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// nonce is what a container's placeholders and authority are made from. It outlasts a restart, as its files do.
func (r *Runtime) nonce(id string, spec *specs.Spec, profile *policy.Profile) (string, error) {
	if len(profile.Credentials)+len(profile.Network.Rules) == 0 {
		return "", nil
	}
	labels := []string{"container", r.root(), id}
	// Kubernetes restarts a container under a new id. Under any other engine, its author wrote the annotations.
	pod, err := kube.PodOf(spec.Annotations)
	if err == nil && pod.UID != "" && kube.EngineOf(r.root(), id, spec) != "" {
		labels = []string{"pod", pod.UID, pod.Container}
	}
	nonce, err := nodekey.Derive(labels...)
	return hex.EncodeToString(nonce), err
}
