package cases

import (
	"errors"
	"fmt"
	"hardened/internal/authoring/sample"
	"maps"
	"path"
	"slices"
)

func writeQuestion(name string) (question, error) {
	isIn := func(folder string) bool { return sample.IsAtOrBelow(path.Clean(name), folder) }
	switch {
	case !path.IsAbs(name) || path.Clean(name) == "/":
		return nil, errors.New(`it must be a file's absolute path, such as "/workspace/out"`)
	case isIn("/proc"), isIn("/sys"), isIn("/dev") && !isIn("/dev/shm"):
		return nil, errors.New("the kernel decides on its own files, and no profile does")
	}
	return func(c container) error { return c.mayWrite(c.image.resolve(name)) }, nil
}

func (c container) mayWrite(file string) error {
	if !c.isOnWritableMount(file) {
		return denied(fmt.Sprintf("filesystem.mode is %q", c.Task.Filesystem.Mode), c.Profile.WriteHint(path.Dir(file)))
	}
	for _, program := range slices.Concat(slices.Concat(slices.Collect(maps.Values(c.image.allowlists(c.Task, file)))...)...) {
		if !c.Task.Filesystem.Lists(program.Target) {
			return denied(program.Target+" is listed in programs, which makes it read-only", "")
		}
	}
	if scope := c.Task.FirstScope(); !c.Task.ScopeMayWrite(scope, file) {
		return denied("the scope's writable does not list it", c.Profile.ScopeWriteHint(scope, path.Dir(file)))
	}
	return nil
}

func (c container) isOnWritableMount(file string) bool {
	isWritable := !c.Spec.Root.Readonly
	for _, mount := range c.Spec.Mounts {
		if sample.IsAtOrBelow(file, mount.Destination) {
			// The runtime covers a temporary folder with a part of the first.
			isWritable = !slices.Contains(mount.Options, "ro") || slices.Contains(c.Task.Scratch, mount.Destination)
		}
	}
	return isWritable
}
