package check

import (
	"hardened/policy"
	"testing"
)

// isolation is that of the profile default, and so of all others, in what [NodeConfig] writes.
var isolation = policy.IsolationNamespaces

// UnderGvisor has the node run every container under gVisor until the test ends, whatever else it puts into the config.
func UnderGvisor(t testing.TB) {
	t.Helper()
	isolation = policy.IsolationGvisor
	t.Cleanup(func() { isolation = policy.IsolationNamespaces })
	NodeConfig(t, "")
}

// IsUnderGvisor is for a shared test, where docs/isolation.md lists a difference.
func IsUnderGvisor() bool { return isolation == policy.IsolationGvisor }

// ByIsolation picks what a shared test tries or expects, where docs/isolation.md lists a difference.
func ByIsolation[T any](namespaces, gvisor T) T {
	if IsUnderGvisor() {
		return gvisor
	}
	return namespaces
}

func isolationLine() string { return ByIsolation("", "profiles.default.isolation = 'gvisor'\n") }
