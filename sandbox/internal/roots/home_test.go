package roots

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestBaseHasShortNamesWhereTheyAreMissing(t *testing.T) {
	system, store := newSystem(t), newStore(t)
	config := configOf(t, "toolchain = %q", system)
	put(t, system, "usr/bin/pip", "own", 0o755)
	put(t, system, "usr/local/bin/pip3", "pip3", 0o755)
	wantFiles(t, mounted(t, prepare(t, store, config, "base")), map[string]string{"usr/bin/python": "missing"})
	put(t, system, "usr/bin/python3", "python3", 0o755)
	wantFiles(t, mounted(t, prepare(t, store, config, "base")), map[string]string{
		"usr/bin/python": "python3", "usr/bin/tool": "tool", "usr/bin/pip": "own", "usr/local/bin/pip": "missing",
	})
	wantFiles(t, system, map[string]string{"usr/bin/python": "missing"})
}

func TestTheHomeHasTheFilesOfSkel(t *testing.T) {
	image := &tree{dir: t.TempDir()}
	for _, name := range []string{".bashrc", ".config/a/b", ".bash_logout", ".npmrc"} {
		put(t, image.dir, "etc/skel/"+name, "skel", 0o644)
	}
	put(t, image.dir, "code/own", "image", 0o644)
	addUser(image, image)
	must(t, image.err)
	wantFiles(t, image.path(home), map[string]string{
		".bashrc": "skel", ".config/a/b": "skel", ".npmrc": "skel", ".bash_logout": "missing",
	})
	for name, want := range map[string]uint32{home + "/.config/a": 1000, home + "/.bashrc": 1000, "code": 0} {
		var info unix.Stat_t
		if err := unix.Stat(image.path(name), &info); err != nil || info.Uid != want {
			t.Errorf("%s belongs to %d, %v; want %d", name, info.Uid, err, want)
		}
	}
}
