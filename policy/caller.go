package policy

import "fmt"

// RefuseClaimedNamespace is for a request that did not come from Kubernetes. Whoever wrote it
// wrote all of its annotations, and must not get a namespace's profiles by naming the namespace.
func (c *Config) RefuseClaimedNamespace(annotations map[string]string) error {
	namespace, isClaimed := annotations[namespaceAnnotation]
	if _, hasMenu := c.namespaces[namespace]; isClaimed && hasMenu {
		return refuseAlways(fmt.Sprintf("the annotation %q", namespaceAnnotation), "only Kubernetes, through containerd, can place a container in a namespace")
	}
	return nil
}
