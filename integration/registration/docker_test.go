//go:build lane

package registration

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"os/exec"
	"testing"
)

func startDocker(t *testing.T, flags ...string) {
	t.Helper()
	t.Setenv("DOCKER_CONFIG", "/run/docker-client")
	dockerd := "dockerd"
	if root := os.Getenv("HARDENED_TEST_DOCKER"); root != "" {
		dockerd = root + "/usr/sbin/dockerd"
	}
	answers := func() error { return rig.Run("docker", "version").Err() }
	t.Cleanup(check.Must(rig.StartDaemon(exec.Command(dockerd, flags...), answers))(t).Stop)
}

func TestDockerGoesByItsCommandLineToo(t *testing.T) {
	emptyAfterwards(t, "/etc/docker")
	check.OK(t, hardened("install", "docker", "--engine-config", "/etc/docker/other.json"))
	startDocker(t, "--config-file", "/etc/docker/other.json", "--default-runtime=hardened")
	check.Prints(t, hardened("install", "docker"), "Nothing to change.")
	check.Fails(t, hardened("uninstall"), `"hardened" is the --default-runtime`)
}

// The README and doctor say what this test finds.
func TestWhichOfDockersBuildersGivesTheFloor(t *testing.T) {
	emptyAfterwards(t, "/etc/docker")
	write(t, "/etc/docker/daemon.json", `{"default-runtime": "hardened"}`)
	check.OK(t, hardened("install", "docker"))
	startDocker(t)
	check.NoError(t, rig.ImportImage(fixture.Root, rig.Image))
	context := t.TempDir()
	write(t, context+"/Dockerfile", "FROM "+rig.Image+"\nRUN echo got=$(probe connect tcp "+rig.Server4+":"+rig.EchoPort+")\n")
	// Debian's client, which needs no plugin for BuildKit.
	build := func(buildKit string) rig.Result {
		cmd := exec.Command("/usr/bin/docker", "build", "--no-cache", context)
		cmd.Env = append(os.Environ(), "DOCKER_BUILDKIT="+buildKit, "BUILDKIT_PROGRESS=plain")
		return rig.RunCmd(cmd)
	}
	check.Contains(t, build("1").String(), "got=ok")
	check.Contains(t, build("0").String(), "got=EPERM")
	warning := finding(t, "docker build")
	check.Contains(t, warning.Detail+warning.Remedy, "BuildKit", "no floor", "DOCKER_BUILDKIT=0")
}
