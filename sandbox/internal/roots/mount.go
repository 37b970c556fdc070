package roots

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// overlayOptions do not depend on the kernel's defaults. Without metacopy and an index, an upper folder does not
// depend on a lower file's inode. A volatile overlay is unmounted without a sync of the whole disk.
const overlayOptions = "redirect_dir=on,metacopy=off,index=off,volatile"

var optionEscapes = strings.NewReplacer(`\`, `\\`, `:`, `\:`, `,`, `\,`)

// Mount mounts dir/root. What is written there goes to dir/upper, which may be there already.
// Only root may be able to reach dir, since a sandbox can make setuid programs.
func Mount(dir string, base Base) error {
	upper, work, root := filepath.Join(dir, "upper"), filepath.Join(dir, "work"), filepath.Join(dir, "root")
	if err := errors.Join(os.MkdirAll(root, 0o700), Unmount(dir)); err != nil {
		return err
	}
	// The kernel refuses the work folder of an earlier volatile mount.
	if err := errors.Join(Remove(work), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	err := os.Mkdir(upper, 0o755)
	if err == nil {
		err = os.Chmod(upper, 0o755)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	var layers []string
	for _, layer := range base.Layers {
		layers = append(layers, optionEscapes.Replace(layer))
	}
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,%s",
		strings.Join(layers, ":"), optionEscapes.Replace(upper), optionEscapes.Replace(work), overlayOptions)
	if err := unix.Mount("overlay", root, "overlay", unix.MS_NODEV, options); err != nil {
		return fmt.Errorf("mount an overlay of %s in %s: %w", strings.Join(base.Layers, " and "), dir, err)
	}
	return nil
}

// Unmount takes away dir/root and whatever covers it, if anything is mounted there.
func Unmount(dir string) error {
	root := filepath.Join(dir, "root")
	for {
		err := unix.Unmount(root, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
		if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT) {
			return nil
		} else if err != nil {
			return &fs.PathError{Op: "unmount", Path: root, Err: err}
		}
	}
}
