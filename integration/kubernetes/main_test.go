//go:build lane

// Package kubernetes tests the runtime as a RuntimeClass, on a real kubelet.
package kubernetes

import (
	"errors"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"strings"
	"testing"
)

var nodeConfig = `selectable = ["debug", "mapped", "tight", "agent", "compile", "judge", "adversarial", "red", "black", "gray", "white"]
namespaces.tenant-a = { default_profile = "small", selectable = ["wide"] }
namespaces.tenant-b = {}
profiles.small.limits.memory = "100MiB"
profiles.wide.network.allow = ["` + rig.Server4 + `:7"]
profiles.mapped.require.user_namespace = true
` + check.HogProfile

var fixture rig.Fixture

func TestMain(m *testing.M) {
	fixture = rig.SetUp("kubernetes")
	containerd, err := rig.StartContainerd(fixture.Root, "")
	rig.OrExit(errors.Join(err, os.WriteFile(layout.ConfigFile, []byte(nodeConfig), 0o644)))
	rig.OrExit(containerd.Register())
	rig.OrExit(rig.StartKubernetes())
	rig.OrExit(rig.AddRuntimeClasses("runc", "hardened", "hardened-debug", "hardened-wide", "hardened-mapped"))
	var objects []string
	for _, name := range []string{"tenant-a", "tenant-b"} {
		objects = append(objects, "apiVersion: v1\nkind: Namespace\nmetadata: {name: "+name+"}")
	}
	rig.OrExit(rig.Apply(strings.Join(objects, "\n---\n")).Err())
	os.Exit(m.Run())
}

// pod is a pod that is deleted when its test ends.
type pod struct {
	t               *testing.T
	namespace, name string
}

// newPod takes YAML in flow style: the pod's annotations, and the fields of its spec. IMAGE stands for the image's fields.
func newPod(t *testing.T, namespace, class, annotations, spec string) pod {
	t.Helper()
	p := pod{t, namespace, check.UniqueName("pod")}
	t.Cleanup(func() { p.kubectl("delete pod --wait=false --ignore-not-found " + p.name) })
	manifest := fmt.Sprintf(`apiVersion: v1
kind: Pod
metadata: {namespace: %s, name: %s, annotations: {%s}}
spec: {runtimeClassName: %s, restartPolicy: Never, dnsPolicy: Default, terminationGracePeriodSeconds: 5, %s}`, namespace, p.name, annotations, class,
		strings.NewReplacer("IMAGE", "image: '"+rig.CRIImage+"', imagePullPolicy: Never", "\t", " ").Replace(spec))
	check.NoError(t, rig.Await(func() error { return rig.Apply(manifest).Err() })) // a new namespace lacks its service account for a moment
	return p
}

func script(text string) string {
	return fmt.Sprintf("containers: [{name: app, IMAGE, command: [sh, -c, %q]}]", text)
}

func (p pod) String() string { return p.namespace + "/" + p.name }

func (p pod) kubectl(words string, more ...string) rig.Result {
	return rig.Kubectl("--namespace "+p.namespace+" "+words, more...)
}

func (p pod) exec(container, script string) rig.Result {
	return p.kubectl("exec "+p.name+" --container "+container+" -- sh -c", script)
}

// await waits until a field of the pod contains a text.
func (p pod) await(path, want string) {
	p.t.Helper()
	if err := rig.Await(func() error {
		if got := p.kubectl("get pod "+p.name+" --output", "jsonpath={"+path+"}").Stdout; !strings.Contains(got, want) {
			return fmt.Errorf("%s is %q, without %q", path, got, want)
		}
		return nil
	}); err != nil {
		p.t.Fatalf("%v\n%s", err, p.events())
	}
}

func (p pod) events() string {
	return p.kubectl("get events --field-selector involvedObject.name=" + p.name).Stdout
}

// output waits for the pod's one container to end, and returns its log.
func (p pod) output() string {
	p.t.Helper()
	p.await(".status.containerStatuses[0].state", "terminated")
	return check.OK(p.t, p.kubectl("logs "+p.name))
}

// awaitRefusal waits for the words of a refusal, whether of the pod or of its container.
func (p pod) awaitRefusal(want string) {
	p.t.Helper()
	check.Eventually(p.t, want, p.events)
}
