package compare

import (
	"hardened/integration/internal/check"
	"hardened/internal/syscalls"
	"path/filepath"
	"slices"
	"testing"

	"github.com/opencontainers/runc/libcontainer/capabilities"
	"github.com/pelletier/go-toml/v2"
)

const permissive = "permissive"

// permissiveConfig returns a config whose default profile permits all that can be permitted.
func permissiveConfig(t *testing.T, devices []string) string {
	type table = map[string]any
	return string(check.Must(toml.Marshal(table{
		"default_profile": permissive,
		"profiles": table{permissive: table{
			"ceilings": table{"memory": "100%", "swap": "1024 GiB", "cpus": "100%", "tasks": "100%", "open_files": 1 << 20},
			"network":  table{"allow": []string{"0.0.0.0/0", "::/0"}},
			"permit": table{
				"capabilities": slices.DeleteFunc(capabilities.KnownCapabilities(), func(name string) bool {
					return name == "CAP_SYS_MODULE" || name == "CAP_SYS_RAWIO" || name == "CAP_SYS_BOOT"
				}),
				"syscalls":        slices.DeleteFunc(slices.Clone(syscalls.Names()), func(name string) bool { return syscalls.WhyNeverPermitted(name) != "" }),
				"devices":         devices,
				"mounts":          check.Must(filepath.Glob("/*"))(t),
				"host_namespaces": []string{"network", "pid", "ipc", "uts"},
			},
		}},
	}))(t))
}
