//go:build lane

package kubernetes

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"strings"
	"testing"
)

func TestEachContainerOfAPodHasAGvisorKernelOfItsOwn(t *testing.T) {
	check.UnderGvisor(t)
	p := newPod(t, "default", "hardened", "", `
		volumes: [{name: shared, emptyDir: {}}],
		initContainers: [{name: prepare, IMAGE, command: [sh, -c, 'echo prepared >/shared/note'], volumeMounts: [{name: shared, mountPath: /shared}]}],
		containers: [
			{name: web, IMAGE, command: [probe, serve, '8080'],
				securityContext: {runAsUser: 1000, readOnlyRootFilesystem: true, seccompProfile: {type: RuntimeDefault}, capabilities: {drop: [ALL]}},
				readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1, timeoutSeconds: 10}},
			{name: side, IMAGE, command: [probe, wait], volumeMounts: [{name: shared, mountPath: /shared}]}]`)
	p.await(`.status.conditions[?(@.type=="Ready")].status`, "True")
	check.Prints(t, p.exec("side", "cat /shared/note; probe connect tcp localhost:8080; probe connect tcp "+rig.Server4+":7"), "prepared\nok\nEPERM")
	check.Equal(t, "it runs on the host's kernel", strings.Contains(check.OK(t, p.exec("side", "uname -r")), rig.Run("uname", "-r").Stdout), false)

	p.exec("side", "probe call init_module")
	p.await(`.status.containerStatuses[?(@.name=="side")].state.terminated.message`, "killed (policy_violation): called init_module")
	check.Equal(t, "denials", len(check.Verdict(t, p.String()+"/web", record.Running).Denials), 0)

	newPod(t, "default", "hardened", "", "shareProcessNamespace: true, "+script("true")).awaitRefusal(`a shared pid namespace under isolation = "gvisor"`)
}
