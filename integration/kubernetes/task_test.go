//go:build lane

package kubernetes

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"strings"
	"testing"
)

// The hogs of a round share a pod, which must outlast the wall time of each.
func TestKubernetesGivesEachHogItsVerdict(t *testing.T) {
	neighbour := newPod(t, "default", "hardened", "", script("sleep 3600"))
	neighbour.await(".status.phase", "Running")
	var containers []string
	for _, hog := range check.Hogs {
		containers = append(containers, fmt.Sprintf("{name: %s, IMAGE, command: ['%s']}", hog.Name, strings.Join(hog.Command, "', '")))
	}
	check.Rounds(t, neighbour.String(), func(t *testing.T) {
		p := newPod(t, "default", "hardened", "hardened.profile: tight", "containers: ["+strings.Join(containers, ", ")+"]")
		p.await(".status.phase", "Failed")
		for _, hog := range check.Hogs {
			hog.Check(t, p.String()+"/"+hog.Name, check.OK(t, p.kubectl("logs "+p.name+" --container "+hog.Name)))
		}
		p.await(`.status.containerStatuses[?(@.name=="sleep")].state.terminated.message`, "killed (timeout)")
	})
}

func TestABudgetSparesThePauseContainerButNoneThatClaimsToBeOne(t *testing.T) {
	const annotations = "hardened.limits.wall_time: 3s, io.kubernetes.cri.container-type: sandbox"
	const step = "IMAGE, command: [sleep, '2']}"
	p := newPod(t, "default", "hardened", annotations, "initContainers: [{name: a, "+step+", {name: b, "+step+"], "+script("sleep 600"))
	check.Contains(t, p.output(), "hardened: killed (timeout)")
	for container, want := range map[string]record.Verdict{"a": record.Exited, "b": record.Exited, "app": record.Timeout} {
		check.Verdict(t, p.String()+"/"+container, want)
	}
}

func TestEachBuiltInProfileRunsAPodWithoutItsToken(t *testing.T) {
	const spec = `containers: [{name: app, IMAGE, command: [cat, /var/run/secrets/kubernetes.io/serviceaccount/namespace],
		volumeMounts: [{name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]}],
		volumes: [{name: token, downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}}]`
	pods := map[string]pod{}
	for _, profile := range strings.Fields("default agent compile judge adversarial red black gray white") {
		pods[profile] = newPod(t, "default", "hardened", "hardened.profile: "+profile, spec)
	}
	for profile, p := range pods {
		if output := p.output(); profile == "default" {
			check.Equal(t, "output", output, "default")
		} else {
			check.Contains(t, output, "No such file")
		}
		check.Equal(t, "profile", check.Verdict(t, p.String(), record.Exited).Profile, profile)
	}
}
