package cases

import (
	"errors"
	"fmt"
	"hardened/internal/paths"
	"path"
	"slices"
)

func writeQuestion(name string) (question, error) {
	isIn := func(folder string) bool { return paths.IsAtOrBelow(path.Clean(name), folder) }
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
		why := fmt.Sprintf("filesystem.mode is %q", c.Task.Filesystem.Mode)
		return denied(why, c.Profile.WriteHint(path.Dir(file)))
	}
	for _, list := range c.image.allowlists(c.Task, file) {
		for _, program := range slices.Concat(list...) {
			if !c.Task.Filesystem.Lists(program.Target) {
				return errors.New(program.Target + " is listed in programs, which makes it read-only")
			}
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
		if paths.IsAtOrBelow(file, mount.Destination) {
			// The runtime covers a temporary folder with a part of the first.
			isWritable = !slices.Contains(mount.Options, "ro") || slices.Contains(c.Task.Scratch, mount.Destination)
		}
	}
	return isWritable
}
