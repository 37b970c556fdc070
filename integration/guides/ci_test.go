//go:build lane

package guides

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func init() { targets = append(targets, "build/docker26", "build/buildx/bin/docker-buildx") }

func TestTheCIGuide(t *testing.T) {
	// The other guides keep the machine's Docker, and its files.
	t.Setenv("PATH", os.Getenv("PATH"))
	t.Setenv("DOCKER_CONFIG", "")
	t.Setenv("HARDENED_TEST_DOCKER", rig.Built("docker26"))
	check.NoError(t, rig.UseDocker())
	check.NoError(t, unix.Mount(t.TempDir(), "/var/lib/docker", "", unix.MS_BIND, ""))
	t.Cleanup(func() { check.NoError(t, unix.Unmount("/var/lib/docker", unix.MNT_DETACH)) })

	m := newDockerMachine(t)
	addPlugin(t, rig.Built("buildx/bin/docker-buildx"))
	m.follow(readPage(t, "docs/guides/ci.md"))
	m.checkUndone()
}
