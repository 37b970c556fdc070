package gvisor

import (
	"errors"
	"fmt"
	"hardened/policy"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// The backstage is the root in which runsc runs: a small filesystem in memory, of which the workload is served only the first three.
const (
	guestRoot     = "/guest"
	mountsFolder  = "/mounts"
	doorwayFolder = "/doorway"
	runscProgram  = "/runsc"
	bundleFolder  = "/bundle"
)

// served is a mount that gVisor is to pass on to the workload.
type served struct {
	destination string
	tree        int
	// flags are those of statfs.
	flags int64
}

// enterBackstage moves the calling thread alone there, and returns the container's root and then its mounts.
// The thread also leaves the network, since runsc listens on an abstract socket, which a pod's other containers could reach.
func enterBackstage(job *Job) ([]served, error) {
	if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWNET); err != nil {
		return nil, os.NewSyscallError("unshare", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_SLAVE|unix.MS_REC, ""); err != nil {
		return nil, os.NewSyscallError("mount", err)
	}
	// The working folder is the container's /proc. Once that is covered, no link in the image can lead to it.
	proc, err := copyMount(".")
	if err != nil {
		return nil, err
	}
	defer unix.Close(proc)
	if err := unix.Mount("tmpfs", ".", "tmpfs", unix.MS_RDONLY, "size=4096"); err != nil {
		return nil, fmt.Errorf("cover /proc: %w", err)
	}
	mounts, err := copyMounts(job.Mounts)
	if err != nil {
		return nil, err
	}
	if err := changeRoot(); err != nil {
		return nil, fmt.Errorf("make a root for runsc: %w", err)
	}
	for i, mount := range mounts {
		err = errors.Join(err, attach(mount.tree, sourceOf(i)), unix.Close(mount.tree))
	}
	return mounts, errors.Join(err, furnishProc(proc, job.Memory), furnishPrograms(job.Filter))
}

// sourceOf says where in the backstage one of the served mounts is.
func sourceOf(index int) string {
	if index == 0 {
		return guestRoot
	}
	return fmt.Sprint(mountsFolder, "/", index)
}

// copyMounts resolves each destination while the container's root is ours, so that no link can lead out of it.
func copyMounts(planned []specs.Mount) ([]served, error) {
	if info, err := os.Lstat("/dev"); err != nil || !info.IsDir() {
		return nil, errors.New("/dev is not a folder, so the workload could replace what is in it")
	}
	mounts := make([]served, 1)
	for _, mount := range planned {
		destination, err := filepath.EvalSymlinks(path.Join("/", mount.Destination))
		switch {
		case errors.Is(err, fs.ErrNotExist): // a later mount covers it
		case err != nil:
			return nil, err
		case strings.HasPrefix(destination+"/", doorwayInGuest+"/"):
			return nil, fmt.Errorf("a mount at %s would cover %s", mount.Destination, doorwayInGuest)
		case destination != "/" && destination != "/dev" && (policy.IsBind(mount) || mount.Type == "tmpfs"): // gVisor has the others of its own
			copied, err := serve(destination)
			if err != nil {
				return nil, err
			}
			mounts = append(mounts, copied)
		}
	}
	// runsc makes mount points here, though gVisor has its own devices.
	err := unix.Mount("tmpfs", "/dev", "tmpfs", 0, "size=4096,mode=755")
	if err == nil {
		mounts[0], err = serve("/")
	}
	return mounts, err
}

func serve(destination string) (served, error) {
	var filesystem unix.Statfs_t
	tree, err := copyMount(destination)
	if err == nil {
		err = unix.Fstatfs(tree, &filesystem)
	}
	return served{destination, tree, filesystem.Flags}, err
}

func copyMount(path string) (int, error) {
	tree, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return 0, &os.PathError{Op: "copy the mount of", Path: path, Err: err}
	}
	return tree, nil
}

// changeRoot mounts the backstage on the working folder, and leaves the container's root for it.
func changeRoot() error {
	context, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(context)
	if err := errors.Join(unix.FsconfigSetString(context, "size", "32m"), unix.FsconfigSetString(context, "mode", "755"), unix.FsconfigCreate(context)); err != nil {
		return err
	}
	root, err := unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID)
	if err != nil {
		return err
	}
	defer unix.Close(root)
	unix.Umask(0o022)
	for _, step := range []func() error{
		func() error { return unix.MoveMount(root, "", unix.AT_FDCWD, ".", unix.MOVE_MOUNT_F_EMPTY_PATH) },
		func() error { return unix.Fchdir(root) },
		func() error { return unix.PivotRoot(".", ".") },
		func() error { return unix.Unmount(".", unix.MNT_DETACH) },
		func() error { return unix.Chdir("/") },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	for _, folder := range []string{mountsFolder, doorwayFolder, bundleFolder, "/dev", "/tmp", "/unmasked"} {
		err = errors.Join(err, os.Mkdir(folder, 0o755))
	}
	return err
}

// attach makes a mount point of the tree's own kind.
func attach(tree int, target string) error {
	var info unix.Stat_t
	err := unix.Fstat(tree, &info)
	if info.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = errors.Join(err, os.Mkdir(target, 0o755))
	} else {
		err = errors.Join(err, os.WriteFile(target, nil, 0o644))
	}
	if err = errors.Join(err, unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)); err != nil {
		return fmt.Errorf("mount %s: %w", target, err)
	}
	return nil
}

// furnishProc gives runsc the container's own, with its masks: gVisor's kernel keeps a copy.
func furnishProc(proc int, memory int64) error {
	return errors.Join(
		attach(proc, "/proc"),
		// The kernel lets the file server mount one in its user namespace only if a whole one is in sight. It then drops this one.
		unix.Mount("proc", "/unmasked", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
		// runsc tells the workload this size, and heaps are sized by it.
		os.WriteFile("/meminfo", fmt.Appendf(nil, "MemTotal: %d kB\n", memory>>10), 0o444),
		unix.Mount("/meminfo", "/proc/meminfo", "", unix.MS_BIND, ""),
	)
}

func furnishPrograms(filter []byte) error {
	return errors.Join(
		unix.Mknod("/dev/null", unix.S_IFCHR|0o666, int(unix.Mkdev(1, 3))),
		attach(runscFD, runscProgram), unix.Close(runscFD),
		attach(doorwayFD, doorwayFolder+doorwayProgram), unix.Close(doorwayFD),
		os.WriteFile(doorwayFolder+doorwayFilter, filter, 0o444),
		unix.Mount(doorwayFolder, doorwayFolder, "", unix.MS_BIND|unix.MS_REC, ""),
		unix.Mount("", doorwayFolder, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|unix.MS_NOSUID, ""),
	)
}
