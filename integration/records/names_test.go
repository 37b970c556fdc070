package records

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"strings"
	"testing"
)

func TestDockersNamesFindTheirContainers(t *testing.T) {
	t.Cleanup(check.Must(rig.StartDocker())(t).Stop)
	check.NoError(t, rig.ImportImage(fixture.Root, rig.Image))
	check.Names(t, rig.Image, func(words string) rig.Result {
		return rig.Run("docker", strings.Fields(strings.Replace(words, "run ", "run --runtime=hardened ", 1))...)
	})
}
