// Package hints tests that each no explains itself, and that the explanation works, on the real kernel.
package hints

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

var fixture rig.Fixture

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	os.Exit(m.Run())
}

func hardened(args ...string) rig.Result { return rig.Run(rig.Hardened, args...) }

// shellOnLAN is a request for a script, with the LAN and its resolver.
func shellOnLAN(t *testing.T, script string) *specs.Spec {
	t.Helper()
	spec := rig.NewSpec(fixture.Root, "sh", "-c", script)
	rig.JoinNamespace(spec, specs.NetworkNamespace, fixture.LAN.Path)
	resolver := filepath.Join(t.TempDir(), "resolv.conf")
	check.NoError(t, os.WriteFile(resolver, []byte("nameserver "+rig.Resolver), 0o644))
	bindFile(spec, resolver, "/etc/resolv.conf")
	return spec
}

func bindFile(spec *specs.Spec, source, destination string) {
	spec.Mounts = append(spec.Mounts, specs.Mount{Source: source, Destination: destination, Options: []string{"bind"}})
}

// runSpec runs a request under the node's config.
func runSpec(t *testing.T, spec *specs.Spec, options ...string) (id string, _ rig.Result) {
	t.Helper()
	id = check.UniqueName("hint")
	t.Cleanup(func() { hardened("delete", "--force", id) })
	bundle := check.Must(rig.WriteBundle(spec))(t)
	return id, hardened(slices.Concat([]string{"run", "--bundle", bundle}, options, []string{id})...)
}

func startSpec(t *testing.T, spec *specs.Spec) (id string) {
	t.Helper()
	id, result := runSpec(t, spec, "--detach")
	check.OK(t, result)
	return id
}

func shellIn(id, script string) rig.Result { return hardened("exec", id, "sh", "-c", script) }

func denialOf(t *testing.T, denials []record.Denial, what string) record.Denial {
	t.Helper()
	i := slices.IndexFunc(denials, func(d record.Denial) bool { return strings.Contains(d.What, what) })
	if i < 0 {
		t.Fatalf("no %q among %+v", what, denials)
	}
	return denials[i]
}
