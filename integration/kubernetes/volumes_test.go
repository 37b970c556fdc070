//go:build lane

package kubernetes

import (
	"hardened/integration/internal/check"
	"os"
	"testing"
)

func TestOnlyTheProjectedVolumesWithATokenAreLeftOut(t *testing.T) {
	const spec = `containers: [{name: app, IMAGE, command: [sh, -c, 'echo $(ls /whole/id /part /other/name /other-part 2>/dev/null)'],
			volumeMounts: [{name: identity, mountPath: /whole}, {name: identity, mountPath: /part, subPath: id},
				{name: other, mountPath: /other}, {name: other, mountPath: /other-part, subPath: name}]}],
		volumes: [{name: identity, projected: {sources: [{serviceAccountToken: {path: id, audience: vault}}]}},
			{name: other, projected: {sources: [{downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}]}}]`
	with, without := newPod(t, "default", "hardened", "", spec), newPod(t, "default", "hardened", "hardened.profile: agent", spec)
	check.Equal(t, "under default", with.output(), "/other-part /other/name /part /whole/id")
	check.Equal(t, "under agent", without.output(), "/other-part /other/name")
}

func TestASubPathDisguisesNoCredential(t *testing.T) {
	check.NoError(t, os.MkdirAll("/var/lib/rancher/k3s/server", 0o755))
	const spec = `containers: [{name: app, IMAGE, command: [echo, mounted], volumeMounts: [{name: host, mountPath: /v, subPath: server}]}],
		volumes: [{name: host, hostPath: {path: /var/lib/rancher/k3s}}]`
	control, refused := newPod(t, "default", "runc", "", spec), newPod(t, "default", "hardened", "", spec)
	check.Equal(t, "under runc", control.output(), "mounted")
	refused.await(".status.containerStatuses[0].state", "its cluster in /var/lib/rancher/k3s")
}
