//go:build lane

package workspace

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"slices"
	"sync"
	"testing"
)

var startDocker = sync.OnceValue(func() error {
	if _, err := rig.StartDocker(); err != nil {
		return err
	}
	return rig.ImportImage(root, image)
})

func runInDocker(t *testing.T, runtime string, options ...string) container {
	t.Helper()
	check.NoError(t, startDocker())
	name := check.UniqueName("c")
	t.Cleanup(func() { rig.Run("docker", "rm", "--force", name) })
	args := []string{"run", "--detach", "--name", name, "--runtime", runtime, "--user", "developer"}
	id := check.OK(t, rig.Run("docker", slices.Concat(args, options, []string{image, "sleep", "infinity"})...))
	return container{name, id, []string{"docker", "exec", "--interactive", name}}
}

func TestWorkUnderDocker(t *testing.T) {
	testWork(t, func(runtime string) container { return runInDocker(t, runtime) })
}

func TestSudoAtDockersTerminal(t *testing.T) {
	const script = `stat -c %U "$(tty)"; sudo sh -c 'id -un >/dev/tty'`
	for _, runtime := range []string{"runc", ours} {
		c := runInDocker(t, runtime)
		check.Prints(t, rig.Run("docker", "exec", "--tty", c.name, "sh", "-ec", script), "developer\r\nroot")
	}
}
