package lastingegress

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"hardened/sandbox/client"
	"path/filepath"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestNoOtherContainerMayHaveTheCallersFiles(t *testing.T) {
	configure(t, "")
	own := filepath.Join(layout.LastingStore, "sandboxes", create(t, client.Spec{}).ID)
	run := func(root, source string) rig.Result {
		spec := rig.NewSpec(root, "true")
		bind := specs.Mount{Source: source, Destination: "/mnt", Options: []string{"bind", "ro"}}
		spec.Mounts = append(spec.Mounts, bind)
		return hardened("run", "--bundle", check.Must(rig.WriteBundle(spec))(t), check.UniqueName("c"))
	}
	const why = "one of hardened's own files"
	check.OK(t, run(fixture.Root, t.TempDir()))
	for _, source := range []string{filepath.Dir(layout.LastingStore), layout.LastingStore, own + "/upper"} {
		check.Fails(t, run(fixture.Root, source), why)
	}
	check.Fails(t, run(own+"/root", t.TempDir()), why)
}
