package policy

import (
	"hardened/internal/paths"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestAMountsRefusalNamesAPlaceThatExists(t *testing.T) {
	for _, c := range []struct {
		source, existing, named string
		isAbsent                bool
	}{
		{"/opt", "/opt/cni", "/opt/cni", false},
		{"/opt", "", "/opt/bin", true},
		{"/var/lib", "/var/lib/incus/unix.socket", "/var/lib/incus/unix.socket", false},
		{"/var/lib", "/var/lib/hardened", "/var/lib/hardened", false},
		{"/var/lib", "", "/var/lib/lxd/unix.socket", true},
	} {
		request := ordinaryRequest()
		request.OwnFiles = []string{"/var/lib/hardened"}
		holds := slices.DeleteFunc(request.Landmarks(), func(l string) bool { return !paths.IsAtOrBelow(l, c.source) })
		absent := slices.DeleteFunc(slices.Clone(holds), func(l string) bool { return l == c.existing })
		request.Paths[c.source] = HostPath{Resolved: c.source, Holds: holds, Absent: absent}
		request.Spec.Mounts = []specs.Mount{{Type: "bind", Source: c.source, Destination: "/m"}}
		_, err := parse(t, "").profiles["default"].Plan(request, testNode)
		if err == nil || !strings.Contains(err.Error(), c.named) ||
			strings.Contains(err.Error(), "would be") != c.isAbsent {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
