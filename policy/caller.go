package policy

import (
	"fmt"
	"hardened/internal/kube"
)

// RefuseClaimedNamespace is for a request that did not come from Kubernetes. Whoever wrote it
// wrote all of its annotations, and must not get a namespace's profiles by naming the namespace.
func (c *Config) RefuseClaimedNamespace(annotations map[string]string) error {
	for _, key := range kube.NamespaceKeys {
		if namespace := annotations[key]; c.namespaceKey(namespace) != "" {
			what := fmt.Sprintf("the namespace %.64q in %q", namespace, key)
			return refuseAlways(what, "only Kubernetes, through containerd or CRI-O, can place a container in a namespace")
		}
	}
	return nil
}

// menuFor returns the choice that a container has, and where the config sets it.
func (c *Config) menuFor(annotations map[string]string) (choice menu, where string, err error) {
	pod, err := kube.PodOf(annotations)
	if err != nil {
		const hint = "remove the one that the pod sets"
		return menu{}, "", &Refusal{"annotations that disagree about the pod", err.Error(), hint}
	}
	if key := c.namespaceKey(pod.Namespace); key != "" {
		return c.namespaces[key], "under [" + namespaceTable(key) + "]", nil
	}
	return c.menu, "at the top of the config", nil
}
