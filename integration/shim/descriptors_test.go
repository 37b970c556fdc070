package shim

import (
	"hardened/integration/internal/check"
	"testing"
)

// The shim lives long and holds many descriptors, and it starts each process itself.
func TestNoDescriptorOfTheShimReachesAWorkload(t *testing.T) {
	list := []string{"sh", "-c", "ls /proc/$$/fd; true"}
	check.Prints(t, newTask(t, "hardened").run("", list...), "0\n1\n2")
	running := newTask(t, "hardened").start("")
	for range 2 {
		check.Prints(t, running.exec(list...), "0\n1\n2")
	}
}
