package install

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
)

// release is a version of containerd. It is zero if it is not known.
type release [3]int

// findRelease asks a program, unless the version is given.
func findRelease(given, program string) (r release) {
	if given == "" {
		output, _ := exec.Command(program, "--version").Output()
		given = string(output)
	}
	number := regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(given)
	_, _ = fmt.Sscanf(number, "%d.%d.%d", &r[0], &r[1], &r[2])
	return r
}

func (r release) String() string { return fmt.Sprintf("%d.%d.%d", r[0], r[1], r[2]) }

func (r release) isKnown() bool { return r != release{} }

func (r release) isAtLeast(version ...int) bool { return slices.Compare(r[:], version) >= 0 }

// mergesPlugins is false for containerd 1, where an import's table for a plugin replaces the earlier one whole.
func (r release) mergesPlugins() bool { return r.isAtLeast(2) }

// globsBesideConfig is false where a relative pattern in imports starts at containerd's working folder.
func (r release) globsBesideConfig() bool {
	return !r.isKnown() || r.isAtLeast(1, 7, 16) || r.isAtLeast(1, 6, 30) && !r.isAtLeast(1, 7)
}

// migratesEachFile is false where the files are merged first, and then taken to have the version of the last.
func (r release) migratesEachFile() bool { return r.isAtLeast(2, 3) }

// asksOnlyRuncsShim reports whether the kubelet hears of no features for a handler with another shim.
// containerd 1 asks no shim, so there the choice changes nothing.
func (r release) asksOnlyRuncsShim() bool {
	return r.isAtLeast(2) && !r.isAtLeast(2, 2, 7) || r.isAtLeast(2, 3) && !r.isAtLeast(2, 3, 4)
}
