//go:build lane

// Package installing tests each way of installing, in a private host.
package installing

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	version = "1.0.0-rc1"
	image   = "localhost/hardened-installer:" + version
)

var (
	dist    = rig.Built("test-dist")
	deb     = debFor(runtime.GOARCH)
	tarball = tarballFor(runtime.GOARCH)

	root    string // with busybox and the probe
	outside *rig.Outside
)

func debFor(arch string) string { return filepath.Join(dist, "hardened_1.0.0~rc1_"+arch+".deb") }

func tarballFor(arch string) string {
	return filepath.Join(dist, "hardened-"+version+"-linux-"+arch+".tar.gz")
}

func TestMain(m *testing.M) {
	fixture := rig.SetUp("kubernetes", "package", "other-package", "image", "VERSION="+version, "DIST="+dist)
	root, outside = fixture.Root, fixture.Outside
	os.Exit(m.Run())
}

// freshMachine makes /usr private too, and forgets what the test installs. It leaves the checkout.
func freshMachine(t *testing.T) {
	t.Helper()
	t.Chdir("/")
	for _, dir := range []string{"/usr", "/var/lib/dpkg"} {
		layers := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", dir, scratch(t), scratch(t))
		check.NoError(t, unix.Mount("overlay", dir, "overlay", 0, layers))
		t.Cleanup(func() { check.NoError(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	}
	t.Cleanup(func() { check.StopMonitor(t, syscall.SIGTERM) })
}

// scratch returns a folder that lasts as long as the private host, as an overlay's must.
func scratch(t *testing.T) string {
	t.Helper()
	dir := check.Must(os.MkdirTemp("", "scratch"))(t)
	check.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

func awaitEnd(t *testing.T, pid int) {
	t.Helper()
	check.Eventually(t, "no such process", func() string { return fmt.Sprint(syscall.Kill(pid, 0)) })
}

func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

// runMainJob follows the README with the hardened that is on PATH. It leaves dockerd running until the test ends.
func runMainJob(t *testing.T, program string) {
	t.Helper()
	t.Setenv("DOCKER_CONFIG", "/run/docker-client")
	check.Equal(t, "the program on PATH", check.Must(exec.LookPath("hardened"))(t), program)
	check.OK(t, rig.Run("hardened", "install", "docker"))
	check.Contains(t, read("/etc/docker/daemon.json"), `"`+program+`"`)
	t.Cleanup(func() { _ = os.Remove("/etc/docker/daemon.json") })
	dockerd := check.Must(rig.StartDaemon(exec.Command("dockerd"), func() error { return rig.Run("docker", "version").Err() }))(t)
	t.Cleanup(dockerd.Stop)
	check.NoError(t, rig.ImportImage(root, rig.Image))
	check.Contains(t, check.OK(t, rig.Run("hardened", "doctor")), "its config has hardened")

	name := check.UniqueName("job")
	check.Fails(t, rig.Run("docker", "run", "--rm", "--runtime=hardened", "--name", name, rig.Image, "wget", rig.Server4), "Operation not permitted")
	check.Contains(t, check.OK(t, rig.Run("hardened", "why", name)), "exited with code 1", "network: "+rig.Server4+":80 (tcp)")
	check.Equal(t, "the monitor", check.Must(os.Readlink(fmt.Sprintf("/proc/%d/exe", rig.MonitorPID())))(t), program+"d")
}
