package policy

import (
	"cmp"
	"fmt"
	"hardened/internal/codes"
	"hardened/internal/kube"
	"slices"
	"strings"
)

// RefuseClaimedNamespace is for a request that did not come from Kubernetes. Whoever wrote it
// wrote all of its annotations, and must not get a namespace's profiles by naming the namespace.
func (c *Config) RefuseClaimedNamespace(annotations map[string]string) error {
	for _, key := range kube.NamespaceKeys {
		if namespace := annotations[key]; c.namespaceKey(namespace) != "" {
			what := fmt.Sprintf("the namespace %.64q in %q", namespace, key)
			const why = "only Kubernetes, through containerd or CRI-O, can place a container in a namespace"
			return refuseAlways(codes.Invalid, what, why)
		}
	}
	return nil
}

// Choose is [Config.ChooseFor] for a caller of which nothing is known.
func (c *Config) Choose(pinned string, annotations map[string]string) (*Profile, error) {
	return c.ChooseFor(Caller{}, pinned, annotations)
}

// ChooseFor returns a container's profile: the one that its runtime name pins, if any,
// or else the one that its annotation names, or else the default. The error is a [Refusal].
func (c *Config) ChooseFor(caller Caller, pinned string, annotations map[string]string) (*Profile, error) {
	pod, err := kube.PodOf(annotations)
	if err != nil {
		const what = "annotations that disagree about the pod"
		return nil, Refuse(codes.Invalid, what, err.Error(), advise("remove the one that the pod sets"))
	}
	choice := c.menu
	if key := c.namespaceKey(pod.Namespace); key != "" {
		choice = c.namespaces[key]
		caller.Namespace = pod.Namespace
	}
	if choice.mistake != "" {
		return nil, refuseForMistake("a container in this namespace", choice.mistake)
	}
	offered := append([]string{choice.standard}, choice.selectable...)
	name := strings.ToLower(cmp.Or(pinned, strings.TrimSpace(annotations[profileAnnotation]), choice.standard))
	switch {
	case slices.Contains(offered, name), c.draft.isSelectableBy(caller, name):
		return c.ProfileFor(caller, name)
	case c.draft.profiles[name] == nil:
		why := "there is none of that name; this container may choose " + strings.Join(offered, ", ")
		return nil, Refuse(codes.Profile, theProfile(name), why, nil)
	}
	wanted := Profile{Name: name, Origin: c.draft.originOf(caller)}
	fix := wanted.exception(set("selectable", "true"))
	return nil, Refuse(codes.Profile, theProfile(name), "it is not selectable", fix)
}

func theProfile(name string) string { return fmt.Sprintf("the profile %.64q", name) }
