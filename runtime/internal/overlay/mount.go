package overlay

import (
	"fmt"
	"hardened/internal/linux"
	"hardened/runtime/internal/mountns"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// Linux 6.1 takes layers only as paths in the caller's mount namespace, and all of them in one page. So they are
// attached in a scratch folder, under short names. Those of the lower layers are numbers.
const (
	merged   = "merged"
	writable = "w"
	upper    = "upper"
	work     = "work"
)

// mountMapped mounts the second overlay at merged. It is for a thread with mounts of its own, which then ends.
func (e *engineMount) mountMapped(users *os.File) error {
	if len(e.inside) > 0 {
		return fmt.Errorf("a second overlay would lack the mount at %s", e.inside[0].Mountpoint)
	}
	if err := unix.Mount("tmpfs", e.Mountpoint, "tmpfs", 0, "mode=700"); err != nil {
		return &os.PathError{Op: "mount a scratch folder at", Path: e.Mountpoint, Err: err}
	}
	if err := unix.Chdir(e.Mountpoint); err != nil {
		return os.NewSyscallError("chdir", err)
	}
	if err := os.Mkdir(merged, 0o700); err != nil {
		return err
	}
	lower, err := e.attachLower(users)
	if err != nil {
		return err
	}
	options := append([]string{"lowerdir=" + lower}, e.others...)
	if e.upper != "" {
		if err := e.attachUpper(users); err != nil {
			return err
		}
		// An overlay makes files as whoever mounted it, and the node's root has no id on a mapped layer.
		if err := linux.ActAsOwner(work); err != nil {
			return err
		}
		options = append(options, "upperdir="+upper, "workdir="+work)
	}
	if err := unix.Mount("overlay", merged, "overlay", e.flags, strings.Join(options, ",")); err != nil {
		return fmt.Errorf("mount an overlay of id-mapped layers: %w", err)
	}
	return e.checkWritable()
}

// attachLower returns the value of lowerdir.
func (o *options) attachLower(users *os.File) (string, error) {
	var list []string
	for i, path := range append(o.lower, o.data...) {
		name := strconv.Itoa(i)
		if err := attachMapped(path, name, users); err != nil {
			return "", err
		}
		if i >= len(o.lower) {
			name = ":" + name
		}
		list = append(list, name)
	}
	return strings.Join(list, ":"), nil
}

// attachUpper maps a folder that has both the upper and the work folder, since they must be on one mount.
func (o *options) attachUpper(users *os.File) error {
	realUpper, err := filepath.EvalSymlinks(o.upper)
	if err != nil {
		return err
	}
	realWork, err := filepath.EvalSymlinks(o.work)
	if err != nil {
		return err
	}
	realWork = filepath.Join(realWork, workFolder)
	if err := os.Mkdir(realWork, 0o700); err != nil {
		return err
	}
	parent := commonParent(realUpper, realWork)
	if err := attachMapped(parent, writable, users); err != nil {
		return err
	}
	if err := os.Symlink(filepath.Join(writable, strings.TrimPrefix(realUpper, parent)), upper); err != nil {
		return err
	}
	return os.Symlink(filepath.Join(writable, strings.TrimPrefix(realWork, parent)), work)
}

func commonParent(a, b string) string {
	for a != "/" && !strings.HasPrefix(b, a+"/") {
		a = filepath.Dir(a)
	}
	return a
}

// checkWritable is needed because an overlay that cannot use its work folder is mounted read-only, with no error.
func (o *options) checkWritable() error {
	var filesystem unix.Statfs_t
	if err := unix.Statfs(merged, &filesystem); err != nil {
		return os.NewSyscallError("statfs", err)
	}
	if filesystem.Flags&unix.ST_RDONLY != 0 && o.flags&unix.MS_RDONLY == 0 {
		return fmt.Errorf("an overlay of id-mapped layers cannot write to %s, on %s", o.work, typeOf(o.work))
	}
	return nil
}

func attachMapped(path, name string, users *os.File) error {
	mapping := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(users.Fd())}
	mount, err := mountns.ChangedCopy(unix.AT_FDCWD, path, 0, mapping)
	if err != nil {
		return fmt.Errorf("id-map a layer on %s: %w", typeOf(path), err)
	}
	defer mount.Close()
	if err := os.Mkdir(name, 0o700); err != nil {
		return err
	}
	err = unix.MoveMount(int(mount.Fd()), "", unix.AT_FDCWD, name, unix.MOVE_MOUNT_F_EMPTY_PATH)
	return os.NewSyscallError("move_mount", err)
}

// typeOf names the filesystem of a path, for an error.
func typeOf(path string) string {
	mounts, _ := mountinfo.GetMounts(nil)
	mount, _, err := mountns.MountOf(path, mounts)
	if err != nil {
		return "an unknown filesystem"
	}
	return "a filesystem of type " + mount.FSType
}
