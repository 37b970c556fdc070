//go:build lane

package workspace

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"strings"
	"sync"
	"testing"
)

const podManifest = `apiVersion: v1
kind: Pod
metadata: {name: %s}
spec: {runtimeClassName: %s, terminationGracePeriodSeconds: 0, dnsPolicy: Default, %s}`

const asDeveloper = "securityContext: {runAsUser: 1000}, "

// idle has the fields of a container that waits.
const idle = "image: '" + image + "', imagePullPolicy: Never, command: [sleep, infinity]"

const oneContainer = asDeveloper + "containers: [{name: app, " + idle + "}]"

var startCluster = sync.OnceValue(func() error { return fixture.StartCluster(root, image, "runc", ours) })

// pod is a pod that is ready. It is deleted when its test ends.
type pod struct{ name, uid string }

// runPod takes the fields of the pod's spec, as YAML in flow style.
func runPod(t *testing.T, class, spec string) pod {
	t.Helper()
	check.NoError(t, startCluster())
	name := check.UniqueName("pod")
	t.Cleanup(func() { rig.Kubectl("delete pod --wait=false " + name) })
	check.OK(t, rig.Apply(fmt.Sprintf(podManifest, name, class, strings.ReplaceAll(spec, "\t", " "))))
	ready := rig.Kubectl("wait --for condition=Ready pod/"+name+" --timeout", rig.Patience().String())
	if err := ready.Err(); err != nil {
		t.Fatalf("%v\n%s", err, rig.Kubectl("describe pod "+name).Stdout)
	}
	return pod{name, check.OK(t, rig.Kubectl("get pod "+name+" --output jsonpath={.metadata.uid}"))}
}

func (p pod) container(name string) container {
	enter := []string{"kubectl", "exec", "--stdin", p.name, "--container", name, "--"}
	return container{"default/" + p.name + "/" + name, p.uid, enter}
}

func TestWorkInAPod(t *testing.T) {
	testWork(t, func(class string) container { return runPod(t, class, oneContainer).container("app") })
}

const sharer = idle + `,
	volumeMounts: [{name: shared, mountPath: /shared}, {name: key, mountPath: /key}, {name: note, mountPath: /note}],
	readinessProbe: {exec: {command: [sudo, cat, /key/key]}, periodSeconds: 1, timeoutSeconds: 30}`

const twoContainers = asDeveloper + `containers: [{name: app, ` + sharer + `}, {name: side, ` + sharer + `}],
	volumes: [{name: shared, emptyDir: {}}, {name: key, secret: {secretName: key, defaultMode: 256}},
		{name: note, configMap: {name: note}}]`

func TestEachPodHasOneRange(t *testing.T) {
	check.NoError(t, startCluster())
	check.OK(t, rig.Kubectl("create secret generic key --from-literal key=sesame"))
	check.OK(t, rig.Kubectl("create configmap note --from-literal note=hello"))
	control, private := runPod(t, "runc", twoContainers), runPod(t, ours, twoContainers)
	sharing := runPod(t, ours, "shareProcessNamespace: true, "+twoContainers)
	for _, p := range []pod{control, private, sharing} {
		app, side := p.container("app"), p.container("side")
		check.OK(t, app.sh("touch /shared/own; sudo touch /shared/roots"))
		check.Prints(t, side.sh("stat -Lc %U /shared/own /shared/roots /key/key"), "developer\nroot\nroot")
		check.Fails(t, side.sh("cat /key/key"), "Permission denied")
		check.Prints(t, side.sh("echo $(sudo cat /key/key) $(cat /note/note)"), "sesame hello")
		onNode := "/var/lib/kubelet/pods/" + p.uid + "/volumes/kubernetes.io~empty-dir/shared/"
		check.Prints(t, rig.Run("stat", "-c", "%u", onNode+"own", onNode+"roots"), "1000\n0")
		first, _ := app.idRange(t)
		sides, _ := side.idRange(t)
		check.Equal(t, "the second container's root", sides, first)
	}
	check.Prints(t, sharing.container("side").sh("ps -C sleep -o uid= | xargs"), "1000 1000")

	first, count := private.container("app").idRange(t)
	others, othersCount := sharing.container("app").idRange(t)
	overlap := first < others+othersCount && others < first+count
	if min(first, others) == 0 || min(count, othersCount) < 65536 || overlap {
		t.Errorf("one pod has %d ids from %d, and another %d from %d", count, first, othersCount, others)
	}
}

func TestAPodMayHaveLargeIDs(t *testing.T) {
	owned := t.TempDir()
	check.NoError(t, os.Chown(owned, 1234567, 1234567))
	spec := `securityContext: {runAsUser: 1000680000, fsGroup: 1000690000, supplementalGroups: [400000]},
		volumes: [{name: shared, emptyDir: {}}, {name: owned, hostPath: {path: ` + owned + `}}],
		containers: [{name: app, ` + idle + `,
			volumeMounts: [{name: shared, mountPath: /shared}, {name: owned, mountPath: /owned}]}]`
	for _, class := range []string{"runc", ours} {
		app := runPod(t, class, spec).container("app")
		const script = "id -G | xargs -n 1 | sort -n | xargs; touch /shared/file; stat -c %u:%g /shared/file /owned"
		check.Prints(t, app.sh(script), "0 400000 1000690000\n1000680000:1000690000\n1234567:1234567")
	}
}

func TestAPodKeepsTheEnginesUserNamespace(t *testing.T) {
	p := runPod(t, ours, "hostUsers: false, "+oneContainer)
	check.Prints(t, p.container("app").sh("sudo id -un"), "root")
	first, _ := p.container("app").idRange(t)
	kubelets := check.Must(os.ReadFile("/var/lib/kubelet/pods/" + p.uid + "/userns"))(t)
	check.Contains(t, string(kubelets), fmt.Sprintf(`"hostId":%d,`, first))
}
