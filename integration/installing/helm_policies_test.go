//go:build lane

package installing

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"
)

func testAdmission(t *testing.T) {
	limitRanges := func(namespace string) string { return rig.Kubectl("get limitranges -o name -n", namespace).Stdout }
	for _, namespace := range []string{"own-default", "tenant"} {
		check.OK(t, rig.Kubectl("create namespace", namespace))
	}
	check.OK(t, rig.Apply(`{apiVersion: v1, kind: LimitRange, metadata: {namespace: own-default, name: own}, spec: {limits: [{type: Container, default: {memory: 1Gi}}]}}`))
	check.OK(t, rig.Kubectl("label namespace own-default tenant hardened/enforce=true"))
	check.Eventually(t, "hardened-memory", func() string { return limitRanges("tenant") })
	check.Equal(t, "a namespace with its own default", limitRanges("own-default"), "limitrange/own")

	check.Fails(t, rig.Apply(pod("tenant", "plain", "")), "must set runtimeClassName to hardened")
	check.OK(t, rig.Apply(`{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: hardened-not}, handler: runc}`))
	check.Fails(t, rig.Apply(pod("tenant", "other", "hardened-not")), "must set runtimeClassName to hardened")
	check.OK(t, rig.Apply(pod("default", "plain", "")))

	check.OK(t, rig.Apply(pod("tenant", "job", "hardened-build")))
	check.Prints(t, rig.Kubectl("get -n tenant pod/job -o jsonpath={.spec.containers[0].resources.limits.memory}"), "96Mi")
	awaitPod(t, "tenant", "job")
	const limits = "cd /sys/fs/cgroup; cat memory.max pids.max || cat memory/memory.limit_in_bytes pids/pids.max"
	check.Prints(t, rig.Kubectl("exec -n tenant job -- sh -c", limits), "100663296\n99")
}

func testInstallersAccess(t *testing.T) {
	pod := check.OK(t, rig.Kubectl("get pods -n kube-system -l app.kubernetes.io/name=hardened-installer -o jsonpath={.items[0].metadata.name}"))
	token := check.OK(t, rig.Kubectl("create token -n kube-system hardened-installer --bound-object-kind Pod --bound-object-name", pod))
	label := func(words string) rig.Result {
		return rig.Kubectl("label node --dry-run=server "+words, "--token", token)
	}
	check.OK(t, rig.Apply("{apiVersion: v1, kind: Node, metadata: {name: other}}"))
	defer rig.Kubectl("delete node/other")

	check.OK(t, label("private handler.hardened/other=true"))
	check.Fails(t, label("other handler.hardened/other=true"), "only the node that it runs on")
	check.Fails(t, label("private role=trusted"), "only the labels under")
	check.Fails(t, label("private kubernetes.io/os-"), "only the labels under")
}
