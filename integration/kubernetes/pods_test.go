//go:build lane

package kubernetes

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"os/exec"
	"testing"
)

func TestFourProtections(t *testing.T) {
	check.FourProtections(t, fixture.Outside, func(t *testing.T, runtime, text string) (string, string) {
		p := newPod(t, "default", runtime, "", script(text))
		return p.String(), p.output()
	})
}

func TestKillReasonIsTheTerminationMessage(t *testing.T) {
	const message = ".status.containerStatuses[0].state.terminated.message"
	fatal := newPod(t, "default", "hardened", "", "containers: [{name: app, IMAGE, terminationMessagePath: /tmp/last, command: [probe, survive, call, init_module]}]")
	hog := newPod(t, "default", "hardened", "", "containers: [{name: app, IMAGE, command: [probe, allocate, '200'], resources: {limits: {memory: 64Mi}}}]")
	own := newPod(t, "default", "hardened", "", script("printf 'its own' >/dev/termination-log"))
	fatal.await(message, "killed (policy_violation): called init_module")
	hog.await(message, "its limit is 64MiB")
	own.await(message, "its own")
}

func TestAPodWithEverything(t *testing.T) {
	check.OK(t, rig.Kubectl("create secret generic key --from-literal key=sesame"))
	check.OK(t, rig.Kubectl("create configmap settings --from-literal colour=teal"))
	host := t.TempDir()
	check.NoError(t, os.WriteFile(host+"/file", []byte("of the host\n"), 0o644))
	p := newPod(t, "default", "hardened", "", `
		volumes: [{name: shared, emptyDir: {}}, {name: key, secret: {secretName: key}}, {name: settings, configMap: {name: settings}},
			{name: host, hostPath: {path: '`+host+`'}}],
		initContainers: [{name: prepare, IMAGE, command: [sh, -c, 'echo prepared >/shared/index.html'], volumeMounts: [{name: shared, mountPath: /shared}]}],
		containers: [
			{name: web, IMAGE, command: [httpd, -f, -p, '8080', -h, /shared], volumeMounts: [{name: shared, mountPath: /shared}],
				securityContext: {runAsUser: 1000, readOnlyRootFilesystem: true, seccompProfile: {type: RuntimeDefault}, capabilities: {drop: [ALL]}},
				startupProbe: {exec: {command: [cat, /shared/index.html]}, periodSeconds: 1},
				readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1}, livenessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1, timeoutSeconds: 10}},
			{name: side, IMAGE, command: [probe, serve, '7'], volumeMounts: [{name: key, mountPath: /key}, {name: host, mountPath: /host},
				{name: settings, mountPath: /etc/colour, subPath: colour}]}]`)
	p.await(`.status.conditions[?(@.type=="Ready")].status`, "True")
	check.Eventually(t, "waiting", func() string { return p.kubectl("logs --container side " + p.name).Stdout })
	check.Prints(t, p.exec("side", "echo $(cat /key/key) $(cat /etc/colour) $(cat /host/file) $(wget -qO- localhost:8080) $(ls /var/run/secrets/*/*/token | wc -l)"),
		"sesame teal of the host prepared 1")

	forward := check.Must(rig.StartDaemon(exec.Command("kubectl", "port-forward", p.name, "7007:7"), func() error { return nil }))(t)
	defer forward.Stop()
	check.Eventually(t, "ok", func() string { return rig.Run(rig.Probe, "connect", "tcp", "127.0.0.1:7007").Stdout })

	// A kill is for one container, not for its pod.
	p.exec("side", "probe call init_module")
	check.Verdict(t, p.String()+"/side", record.PolicyViolation)
	check.Equal(t, "denials", len(check.Verdict(t, p.String()+"/web", record.Running).Denials), 0)
	check.Verdict(t, p.String()+"/prepare", record.Exited)
	check.OK(t, p.kubectl("delete pod "+p.name))
	check.Verdict(t, p.String()+"/web", record.Signaled)
}

func TestAPodsOwnLimitsHoldAndCanBeResized(t *testing.T) {
	const limits = `cd /sys/fs/cgroup; echo $(cat memory.max memory/memory.limit_in_bytes 2>/dev/null) $(cut -d' ' -f1 cpu.max cpu/cpu.cfs_quota_us 2>/dev/null)`
	p := newPod(t, "default", "hardened", "",
		"containers: [{name: app, IMAGE, command: [probe, wait], resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {cpu: 500m, memory: 700Mi}}}]")
	p.await(".status.phase", "Running")
	check.Prints(t, p.exec("app", limits), "734003200 50000")
	resize := func(to string) {
		check.OK(t, p.kubectl("patch pod "+p.name+" --subresource resize --patch", `{"spec": {"containers": [{"name": "app", "resources": {"limits": `+to+`}}]}}`))
	}
	for _, step := range [][2]string{{`{"cpu": "800m", "memory": "800Mi"}`, "838860800 80000"}, {`{"cpu": "200m"}`, "838860800 20000"}} {
		resize(step[0])
		check.Eventually(t, step[1], func() string { return p.exec("app", limits).Stdout })
	}
	resize(`{"memory": "4Ti"}`)
	p.await(".status.conditions", "refused memory of 4TiB")
	check.Prints(t, p.exec("app", limits), "838860800 20000")
}

func TestDangerousPodsAreRefusedByName(t *testing.T) {
	const waiting = "containers: [{name: app, IMAGE, command: [probe, wait], "
	pods := map[string]pod{}
	for want, spec := range map[string]string{
		"a privileged container":         waiting + "securityContext: {privileged: true}}]",
		"the host's network namespace":   waiting + "}], hostNetwork: true",
		"the host's pid namespace":       waiting + "}], hostPID: true",
		"the capability CAP_SYS_ADMIN":   waiting + "securityContext: {capabilities: {add: [SYS_ADMIN]}}}]",
		"it exposes the engine's socket": waiting + "volumeMounts: [{name: v, mountPath: /v}]}], volumes: [{name: v, hostPath: {path: /run/containerd}}]",
	} {
		pods[want] = newPod(t, "default", "hardened", "", spec)
	}
	for want, p := range pods {
		p.awaitRefusal(want)
	}
}

func TestOneTenantCannotChooseAnothersProfile(t *testing.T) {
	reach := script("probe connect tcp " + rig.Server4 + ":7")
	const forged = "io.kubernetes.cri.sandbox-namespace: tenant-a, io.kubernetes.cri.container-type: sandbox, "
	standard := newPod(t, "tenant-a", "hardened", "", reach)
	entitled := []pod{newPod(t, "tenant-a", "hardened", "hardened.profile: wide", reach), newPod(t, "tenant-a", "hardened-wide", "", reach)}
	others := []pod{
		newPod(t, "tenant-b", "hardened", forged+"hardened.profile: wide", reach), newPod(t, "tenant-b", "hardened-wide", "", reach),
		newPod(t, "default", "hardened-wide", "", reach), newPod(t, "tenant-a", "hardened-debug", "", reach),
	}
	check.Equal(t, "output", standard.output(), "EPERM")
	check.Equal(t, "profile", check.Verdict(t, standard.String(), record.Exited).Profile, "small")
	for _, p := range entitled {
		check.Equal(t, "output", p.output(), "ok")
	}
	for _, p := range others {
		p.awaitRefusal("it is not selectable")
		check.Verdict(t, p.String(), record.Refused)
	}
}

func TestUserNamespaces(t *testing.T) {
	show := script("awk '{ print $2 != 0 }' /proc/self/uid_map; probe mount")
	control := newPod(t, "default", "runc", "", "hostUsers: false, "+show)
	mapped, unmapped := newPod(t, "default", "hardened-mapped", "", "hostUsers: false, "+show), newPod(t, "default", "hardened-mapped", "", show)
	check.Equal(t, "the control's output", control.output(), "1\nEPERM")
	check.Equal(t, "output", mapped.output(), "1\nEPERM")
	unmapped.awaitRefusal("requires a user namespace")
}

func TestASharedProcessNamespace(t *testing.T) {
	p := newPod(t, "default", "hardened", "", "shareProcessNamespace: true, "+script("sleep 600 & cat /proc/1/comm"))
	check.Equal(t, "output", p.output(), "probe")
	check.Verdict(t, p.String(), record.Exited)
}
