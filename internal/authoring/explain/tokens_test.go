package explain

import (
	"strings"
	"testing"
)

func TestAProjectedTokenIsShownLeftOut(t *testing.T) {
	text := expect(t, fileOf(t, "pod.yaml", `
kind: Pod
metadata: {name: p, annotations: {hardened.profile: web}}
spec:
  containers: [{name: app, volumeMounts: [{name: identity, mountPath: /identity}, {name: other, mountPath: /other}]}]
  volumes:
  - {name: identity, projected: {sources: [{serviceAccountToken: {path: id}}]}}
  - {name: other, projected: {sources: [{configMap: {name: c}}]}}`), "token at /identity")
	if strings.Contains(text, "token at /other") {
		t.Error(text)
	}
}
