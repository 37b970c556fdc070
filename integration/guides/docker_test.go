package guides

import (
	"errors"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// newDockerMachine has a running dockerd that knows nothing of hardened, and the image busybox.
func newDockerMachine(t *testing.T) *machine {
	t.Helper()
	m := newMachine(t)
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	var dockerd *rig.Daemon
	var variables []string
	start := func() (err error) {
		cmd := exec.Command("dockerd")
		cmd.Env = append(os.Environ(), variables...)
		dockerd, err = rig.StartDaemon(cmd, func() error { return rig.Run("docker", "ps").Err() })
		return err
	}
	stop := func() {
		if dockerd != nil {
			dockerd.Stop()
		}
	}
	check.NoError(t, start())
	t.Cleanup(stop)
	check.NoError(t, rig.ImportImage(fixture.Root, "busybox"))
	m.services["daemon-reload"] = func() error {
		variables = rig.UnitVariables("docker")
		return nil
	}
	m.services["restart docker"] = func() error {
		stop()
		return start()
	}
	m.services["reload docker"] = func() error {
		return errors.Join(dockerd.Signal(syscall.SIGHUP), rig.Await(dockerHasOurRuntime))
	}
	return m
}

func dockerHasOurRuntime() error {
	if !strings.Contains(rig.Run("docker", "info").Stdout, " hardened ") {
		return os.ErrNotExist
	}
	return nil
}

func without(section string, steps []step) []step {
	return slices.DeleteFunc(steps, func(s step) bool { return s.section == section })
}

// The section that is left out would run this test again.
func TestTheREADME(t *testing.T) {
	newDockerMachine(t).follow(without("Try it", readPage(t, "README.md")))
}

func TestTheDockerGuideWithoutCompose(t *testing.T) {
	m := newDockerMachine(t)
	m.follow(without("Do the same with Compose", readPage(t, "docs/guides/docker.md")))
	m.checkUndone()
}
