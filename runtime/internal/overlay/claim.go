package overlay

import (
	"errors"
	"fmt"
	"hardened/internal/linux"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// What we keep in the engine's work folder. Its overlay ignores both, and they go with the container's layer.
const (
	// ownerLink leads to the owner of the second overlay. A link that leads nowhere is left from before a reboot.
	ownerLink = "hardened.owner"
	// workFolder is that of the second overlay.
	workFolder = "hardened.work"
)

// claim makes sure that no third overlay writes to the upper folder.
func (o *options) claim(owner string) error {
	lock, err := linux.OpenLocked(o.work, unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer lock.Close()
	other := o.owner()
	if _, err := os.Stat(other); other != owner && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("the container %s has the same overlay as its root, "+
			"and this kernel can id-map it for only one", filepath.Base(other))
	}
	if err := o.release(); err != nil {
		return err
	}
	return os.Symlink(owner, filepath.Join(o.work, ownerLink))
}

// owner returns nothing if there is none.
func (o *options) owner() string {
	if o.work == "" {
		return ""
	}
	owner, _ := os.Readlink(filepath.Join(o.work, ownerLink))
	return owner
}

func (o *options) release() error {
	if err := os.RemoveAll(filepath.Join(o.work, workFolder)); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(o.work, ownerLink))
}
