//go:build lane

package podman

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"
)

func TestNamesFindTheirContainers(t *testing.T) {
	check.Names(t, "--pull=never "+rig.CRIImage, func(words string) rig.Result { return podman("hardened", words) })
}
