//go:build lane

package installing

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const (
	goodConfig = "selectable = ['api', 'Debug']\n" + apiProfile + "[namespaces.tenant]\nselectable = ['build']\n[profiles.build.limits]\ntasks = 99\n"
	// In place of systemctl, it asks the test for a restart and waits for that.
	restartCommand = "touch /run/restart; while [ -e /run/restart ]; do sleep 0.1; done"
)

var chart = filepath.Join(rig.Repository, "deploy/chart")

func helm(t *testing.T, verb, config string, more ...string) rig.Result {
	t.Helper()
	file := filepath.Join(t.TempDir(), "config.toml")
	check.NoError(t, os.WriteFile(file, []byte(config), 0o644))
	return rig.Run(rig.Built("kubernetes/bin/helm"), append([]string{
		verb, "hardened", chart, "--namespace=kube-system", "--set-file=config=" + file, "--set=image=" + image,
		"--set=admission.enabled=true,admission.memoryLimit=96Mi", "--set=containerd.restart=" + restartCommand,
	}, more...)...)
}

func TestTheChartRefusesWhatCannotWork(t *testing.T) {
	const kubernetes = "--kube-version=1.34.0"
	check.Fails(t, helm(t, "template", "selectable = [", kubernetes), "config is not TOML")
	check.Fails(t, helm(t, "template", "selectable = ['a_b']", kubernetes), `"a_b" cannot name a RuntimeClass`)
	check.Fails(t, helm(t, "template", "", kubernetes, "--set=admission.enable=true"), "enable")
	check.Fails(t, helm(t, "template", "", kubernetes, "--set=image="), "make image")
	check.Fails(t, helm(t, "template", "", kubernetes, "--set=secretName=a/b"), "secretName")
	check.Contains(t, check.OK(t, helm(t, "template", "", kubernetes)), "handler: hardened\n")
}

// startCluster returns the count of the restarts that installers ask for.
func startCluster(t *testing.T) *atomic.Int64 {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	containerd := check.Must(rig.StartContainerd(root, ""))(t)
	check.OK(t, rig.Run("ctr", "images", "import", filepath.Join(dist, "hardened-installer-"+version+"-"+runtime.GOARCH+".tar")))
	check.NoError(t, rig.StartKubernetes())
	serveClusterAddress(t)
	var restarts atomic.Int64
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			if _, err := os.Stat("/run/restart"); err == nil && containerd.Restart() == nil {
				restarts.Add(1)
				_ = os.Remove("/run/restart")
			}
		}
	}()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(rig.Kubectl("get pods,events --all-namespaces").Stdout, "\n", installerLog(), "\n", rig.Kubectl("logs -n kube-system deployment/hardened-limits"))
		}
	})
	return &restarts
}

func installerLog() string {
	return rig.Kubectl("logs -n kube-system -l app.kubernetes.io/name=hardened-installer -c install").Stdout
}

func rollOut(t *testing.T, verb, config string, more ...string) {
	t.Helper()
	check.OK(t, helm(t, verb, config, more...))
	check.OK(t, rig.Kubectl("rollout status -n kube-system daemonset/hardened-installer --timeout", (2*rig.Patience()).String()))
}

func pod(namespace, name, class string) string {
	if class != "" {
		class = "runtimeClassName: " + class + ","
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s}, spec: {%s containers: [{name: main, image: %q, command: [probe, wait]}]}}`,
		namespace, name, class, rig.CRIImage)
}

func awaitPod(t *testing.T, namespace, name string) {
	t.Helper()
	check.OK(t, rig.Kubectl("wait --for condition=Ready -n", namespace, "pod/"+name, "--timeout", rig.Patience().String()))
}

func nodeLabels() string {
	return rig.Kubectl("get node/private -o jsonpath={.metadata.labels}").Stdout
}

// The cluster runs until the private host ends, so this file sorts after those of the other engines' tests.
func TestHelmInstallsUpgradesAndEnforces(t *testing.T) {
	freshMachine(t)
	restarts := startCluster(t)
	heard := serveAPI(t)
	setSecret(t, "--from-literal=api=sesame-1 --from-literal=spare=sesame")
	rollOut(t, "install", goodConfig, withSecret)
	check.Prints(t, rig.Run("stat", "-c", "%a %u", secretsDir, secretsDir+"/api"), "700 0\n600 0")
	check.Prints(t, rig.Kubectl("get -n kube-system daemonset/hardened-installer -o jsonpath={..initContainers[*].name}"), "secrets install")
	check.Equal(t, "restarts", restarts.Load(), 1)
	check.Prints(t, rig.Kubectl("get runtimeclasses -o jsonpath={.items[*].handler}"), "hardened hardened-api hardened-build hardened-debug")
	check.OK(t, rig.Apply(pod("default", "first", "hardened")))
	awaitPod(t, "default", "first")
	check.Prints(t, rig.Kubectl("exec first -- probe connect tcp "+rig.Server4+":80"), "EPERM")
	monitor := rig.MonitorPID()
	check.Contains(t, check.OK(t, rig.Run("/usr/local/bin/hardened", "doctor")), "its config has hardened, hardened-api, hardened-build, hardened-debug")

	t.Run("a Secret", func(t *testing.T) { testSecrets(t, heard) })
	t.Run("a labelled namespace", testAdmission)
	t.Run("the installer's token", testInstallersAccess)

	t.Run("a change of limits restarts nothing", func(t *testing.T) {
		rollOut(t, "upgrade", goodConfig+"cpus = 1\n")
		check.Equal(t, "the config", read(layout.ConfigFile), goodConfig+"cpus = 1\n")
		check.Equal(t, "restarts", restarts.Load(), 1)
	})
	t.Run("a bad config replaces nothing", func(t *testing.T) {
		before := read(layout.ConfigFile)
		check.OK(t, helm(t, "upgrade", "selectable = ['new']\n[profiles.new.limits]\nmemry = '1g'\n"))
		check.Eventually(t, "memry", installerLog)
		check.Equal(t, "the config", read(layout.ConfigFile), before)
		check.OK(t, rig.Apply(pod("default", "early", "hardened-new")))
		check.Eventually(t, "Unschedulable", func() string { return rig.Kubectl("get pod/early -o jsonpath={.status.conditions}").Stdout })
	})
	t.Run("a new profile lets its pods in", func(t *testing.T) {
		rollOut(t, "upgrade", "selectable = ['new']\n[profiles.new]\n", withSecret)
		check.Equal(t, "restarts", restarts.Load(), 2)
		check.Equal(t, "the old profile's label stays", strings.Contains(nodeLabels(), "hardened-debug"), false)
		awaitPod(t, "default", "early")
	})

	check.OK(t, rig.Run("helm", "uninstall", "hardened", "--namespace=kube-system"))
	check.Eventually(t, "No resources", func() string { return rig.Kubectl("get limitranges -n tenant").Stderr })
	check.Equal(t, "the secret", read(secretsDir+"/api"), "sesame-2")
	check.Equal(t, "the monitor", rig.MonitorPID(), monitor)
	check.Prints(t, rig.Kubectl("get pod/first -o jsonpath={.status.containerStatuses[0].restartCount}"), "0")
	check.Prints(t, rig.Kubectl("exec first -- probe mount"), "EPERM")
}
