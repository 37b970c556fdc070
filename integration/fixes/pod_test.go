package fixes

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/policy"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/docker/go-units"
	"github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// pod sends the runtime what CRI-O would for a container in the namespace "shop".
type pod struct{}

func (pod) kind() policy.CallerKind   { return policy.PodCaller }
func (pod) expects(r row) expectation { return r.pod }

func (pod) create(t *testing.T, j job, command []string, flags ...string) (id string, _ rig.Result) {
	id = check.UniqueName("pod")
	spec := rig.NewSpec(fixture.Root, command...)
	spec.Linux.CgroupsPath = "/crio-" + id
	spec.Linux.Seccomp = check.Must(seccomp.GetDefaultProfile(spec))(t)
	spec.Annotations = map[string]string{"io.kubernetes.pod.namespace": "shop", "hardened.profile": j.name}
	if j.isOnline {
		rig.JoinNamespace(spec, specs.NetworkNamespace, fixture.LAN.Path)
		resolver := filepath.Join(t.TempDir(), "resolv.conf")
		check.NoError(t, os.WriteFile(resolver, []byte("nameserver "+rig.Resolver), 0o644))
		mount := specs.Mount{Source: resolver, Destination: "/etc/resolv.conf", Options: []string{"bind"}}
		spec.Mounts = append(spec.Mounts, mount)
	}
	for _, line := range slices.Concat(j.manifest, j.asks) {
		applyLine(t, spec, line)
	}
	t.Cleanup(func() { hardened("delete", "--force", id) })
	bundle := check.Must(rig.WriteBundle(spec))(t)
	return id, hardened(slices.Concat([]string{"run", "--bundle", bundle}, flags, []string{id})...)
}

// applyLine does what the kubelet would for one line of a pod's manifest.
func applyLine(t *testing.T, spec *specs.Spec, line string) {
	key, value, _ := strings.Cut(line, ": ")
	annotation, isAnnotation := strings.CutPrefix(key, "the annotation ")
	switch {
	case isAnnotation:
		spec.Annotations[annotation] = check.Must(strconv.Unquote(value))(t)
	case key == "resources.limits.memory":
		limit := check.Must(units.RAMInBytes(value + "B"))(t)
		spec.Linux.Resources.Memory = &specs.LinuxMemory{Limit: &limit}
	case key == "securityContext.capabilities.add":
		names := append(slices.Clone(spec.Process.Capabilities.Bounding), "CAP_"+strings.Trim(value, "[]"))
		spec.Process.Capabilities = &specs.LinuxCapabilities{Bounding: names, Effective: names, Permitted: names}
	case line == "securityContext.seccompProfile.type: Unconfined":
		spec.Linux.Seccomp = nil
	case line == "hostIPC: true":
		isIPC := func(n specs.LinuxNamespace) bool { return n.Type == specs.IPCNamespace }
		spec.Linux.Namespaces = slices.DeleteFunc(spec.Linux.Namespaces, isIPC)
	default:
		t.Fatalf("a pod has no %q", line)
	}
}

func (p pod) run(t *testing.T, j job) attempt {
	id, result := p.create(t, j, j.args())
	return awaitEnd(t, id, result)
}

func (p pod) start(t *testing.T, j job) string {
	id, result := p.create(t, j, []string{"sleep", "600"}, "--detach")
	check.OK(t, result)
	return id
}

func (pod) exec(_ *testing.T, j job, container string) attempt {
	return attemptOf(container, hardened(append([]string{"exec", container}, j.args()...)...))
}
