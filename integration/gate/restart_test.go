package gate

import (
	"crypto/tls"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func withID(id string) option { return func(c *container, _ *specs.Spec) { c.id = id } }

func TestAContainerKeepsItsPlaceholderAndAuthorityAcrossRestarts(t *testing.T) {
	first := startBrokered(t, "")
	copiedRoots := first.roots()
	check.OK(t, hardened("delete", "--force", first.id))
	check.StopMonitor(t, syscall.SIGTERM)

	again := startBrokered(t, "", withID(first.id)) // with another secret, too
	check.Equal(t, "placeholder", again.standIn, first.standIn)
	conn := tls.Client(check.Must(again.dial("api.example:443"))(t),
		&tls.Config{ServerName: "api.example", RootCAs: copiedRoots})
	check.NoError(t, conn.Handshake())
	check.Contains(t, fetch(again.client(1), "GET https://api.example/", first.bearer()), " 200 ")
	check.Contains(t, arrived(), again.secret)

	// The id alone does not give it away.
	check.OK(t, hardened("delete", "--force", first.id))
	check.NoError(t, os.Remove(layout.RecordsDir+"/node.key"))
	if startBrokered(t, "", withID(first.id)).standIn == first.standIn {
		t.Error("the placeholder is the same under another key of the node")
	}
}

func TestAPodsContainerKeepsItsPlaceholderUnderANewID(t *testing.T) {
	check.NodeConfig(t, "[profiles.default]\n"+brokerProfile(secretFile(t, "the-real-key"), ""))
	states := t.TempDir()
	placeholder := func(engine, pod, name string) string {
		spec := rig.NewSpec(fixture.Root, "sh", "-c", "echo $API_TOKEN")
		spec.Annotations = map[string]string{
			"io.kubernetes.cri.sandbox-uid": pod, "io.kubernetes.cri.container-name": name,
		}
		bundle := check.Must(rig.WriteBundle(spec))(t)
		root := filepath.Join(states, engine)
		return check.OK(t, hardened("--root", root, "run", "--bundle", bundle, check.UniqueName("c")))
	}
	first := placeholder("k8s.io", "pod-1", "app")
	check.Equal(t, "after a restart", placeholder("k8s.io", "pod-1", "app"), first)
	others := [][3]string{{"k8s.io", "pod-1", "sidecar"}, {"k8s.io", "pod-2", "app"}, {"moby", "pod-1", "app"}}
	for _, other := range others {
		if placeholder(other[0], other[1], other[2]) == first {
			t.Errorf("%v has the same placeholder", other)
		}
	}
}
