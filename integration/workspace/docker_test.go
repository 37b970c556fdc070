//go:build lane

package workspace

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"
)

func TestWorkUnderDocker(t *testing.T) {
	check.Must(rig.StartDocker())(t)
	check.NoError(t, rig.ImportImage(root, image))
	testWork(t, func(runtime string) container {
		name := check.UniqueName("c")
		t.Cleanup(func() { rig.Run("docker", "rm", "--force", name) })
		id := check.OK(t, rig.Run("docker", "run", "--detach", "--name", name, "--runtime", runtime, "--user", "developer",
			image, "sleep", "infinity"))
		return container{name, id, []string{"docker", "exec", "--interactive", name}}
	})
}
