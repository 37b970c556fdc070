package roots

import (
	"io/fs"
	"os"
	"path/filepath"
)

const (
	home = "/home/" + userName
	// codeFolder is one that programs for E2B expect to write to.
	codeFolder = "/code"
)

// addFolders gives the default user its own. It keeps what an image has there.
func addFolders(t *tree, uid, gid int) {
	if !t.has(home) {
		copySkel(t, uid, gid)
	}
	t.own(home, uid, gid, 0o755)
	// npx fails if npm's prefix has no lib.
	for _, name := range []string{codeFolder, home + "/.local", home + "/.local/lib"} {
		if !t.has(name) {
			t.own(name, uid, gid, 0o755)
		}
	}
	// If the user could write to npm's usual prefix, it could replace the programs that root runs.
	if name := home + "/.npmrc"; !t.has(name) {
		t.write(name, "prefix="+home+"/.local\n", 0o644)
		t.note(os.Lchown(t.path(name), uid, gid))
	}
}

// copySkel leaves out .bash_logout. Each command that calls exit would run it, and could get its exit code.
func copySkel(t *tree, uid, gid int) {
	for _, name := range t.glob("etc/skel/*") {
		if base := filepath.Base(name); base != ".bash_logout" {
			t.copyAs(filepath.Join(home, base), t, name)
		}
	}
	if t.has(home) {
		t.note(filepath.WalkDir(t.path(home), func(path string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return os.Lchown(path, uid, gid)
		}))
	}
}
