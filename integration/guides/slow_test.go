//go:build lane

package guides

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"testing"
)

func init() { targets = append(targets, "build/compose/bin/docker-compose", "kubernetes") }

// addPlugin gives Docker's client one.
func addPlugin(t *testing.T, program string) {
	t.Helper()
	plugins := filepath.Join(os.Getenv("DOCKER_CONFIG"), "cli-plugins")
	check.NoError(t, os.Mkdir(plugins, 0o755))
	check.NoError(t, os.Symlink(program, filepath.Join(plugins, filepath.Base(program))))
}

func TestTheDockerGuideWithCompose(t *testing.T) {
	m := newDockerMachine(t)
	addPlugin(t, rig.Built("compose/bin/docker-compose"))
	m.follow(readPage(t, "docs/guides/docker.md"))
	m.checkUndone()
}

// The cluster runs until the private host ends, so this is the last test of the last file.
func TestTheKubernetesGuide(t *testing.T) {
	m := newMachine(t)
	containerd := check.Must(rig.StartContainerd(fixture.Root, ""))(t)
	check.NoError(t, rig.ImportCRIImage(fixture.Root, "busybox:1.37", "sh"))
	check.NoError(t, rig.StartKubernetes())
	m.services["restart containerd"] = containerd.Restart
	m.follow(readPage(t, "docs/guides/kubernetes.md"))
	m.checkUndone()
}
