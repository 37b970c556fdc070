//go:build lane

package clients

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"sync"
	"testing"
)

// The cluster has no DNS of its own, so the outside's resolver plays that part, with the settings that a kubelet writes.
const podManifest = `apiVersion: v1
kind: Pod
metadata: {name: %s}
spec:
  runtimeClassName: %s
  terminationGracePeriodSeconds: 0
  dnsPolicy: None
  dnsConfig:
    nameservers: [` + rig.Resolver + `]
    searches: [default.svc.cluster.local, svc.cluster.local, cluster.local]
    options: [{name: ndots, value: "5"}]
  volumes: [{name: usr, hostPath: {path: %q}}]
  containers:
  - {name: app, image: "` + image + `", imagePullPolicy: Never, command: [sh, -ec, %q], volumeMounts: [{name: usr, mountPath: /usr, readOnly: true}]}`

var startCluster = sync.OnceValue(func() error { return fixture.StartCluster(root, image, "runc", "hardened") })

func runPod(t *testing.T, runtime, script string) container {
	t.Helper()
	check.NoError(t, startCluster())
	name := check.UniqueName("pod")
	t.Cleanup(func() { rig.Kubectl("delete pod --wait=false " + name) })
	check.OK(t, rig.Apply(fmt.Sprintf(podManifest, name, runtime, usr, script)))
	if err := rig.Kubectl("wait --for condition=Ready pod/"+name+" --timeout", rig.Patience().String()).Err(); err != nil {
		t.Fatalf("%v\n%s", err, rig.Kubectl("describe pod "+name).Stdout)
	}
	return container{"default/" + name, []string{"kubectl", "exec", name, "--"}}
}

// runService gives a pod the name that a headless service would, and returns its address.
func runService(t *testing.T, name, runtime, script string) string {
	t.Helper()
	address := check.OK(t, runPod(t, runtime, script).sh("hostname -i"))
	fixture.Outside.SetName(name+".default.svc.cluster.local", address)
	return address
}

func TestClientsInAPod(t *testing.T) {
	testClients(t, func(runtime string) container { return runPod(t, runtime, idleScript) })
}

func TestAServiceInAPod(t *testing.T) {
	check.NodeConfig(t, serviceConfig)
	runService(t, "db", "hardened", databaseScript)
	web, admin := service(runService(t, "web", "hardened", webScript)+":8000"), runService(t, "admin", "runc", webScript)
	testService(t, web, service(admin+":8000"), admin)
	for _, name := range []string{"db.default", "db.default.svc", "db.default.svc.cluster.local"} {
		check.Equal(t, name, web.get("/query/"+name), "hello")
	}
}
