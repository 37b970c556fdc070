package gvisor

import (
	"errors"
	"fmt"
	"hardened/policy"
	"hardened/runtime/internal/guest"
	"hardened/runtime/internal/mountns"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// runsc runs in a root of its own: a small filesystem in memory. The workload is served only the first three of these.
const (
	guestRoot    = "/guest"
	mountsFolder = "/mounts"
	entryFolder  = "/entry"
	runscProgram = "/runsc"
	bundleFolder = "/bundle"
)

// guestMount is a mount that gVisor is to pass on to the workload.
type guestMount struct {
	destination string
	tree        *os.File
	// flags are those of statfs.
	flags int64
}

// enterRoot moves the calling thread alone to runsc's root, and returns the container's root and then its mounts.
// The thread also leaves the network: runsc listens on an abstract socket, which a pod's other containers could reach.
func enterRoot(job *guest.Job) ([]guestMount, error) {
	if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWNET); err != nil {
		return nil, os.NewSyscallError("unshare", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_SLAVE|unix.MS_REC, ""); err != nil {
		return nil, os.NewSyscallError("mount", err)
	}
	// The working folder is the container's /proc. Once that is covered, no link in the image can lead to it.
	proc, err := mountns.Copy(unix.AT_FDCWD, ".", unix.AT_RECURSIVE)
	if err != nil {
		return nil, err
	}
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
		err = errors.Join(err, attach(mount.tree, sourceOf(i)))
	}
	return mounts, errors.Join(err, addProc(proc, job.Memory), addPrograms(job.Filter))
}

// sourceOf says where in runsc's root one of the guest's mounts is.
func sourceOf(index int) string {
	if index == 0 {
		return guestRoot
	}
	return fmt.Sprint(mountsFolder, "/", index)
}

// copyMounts resolves each destination while the container's root is ours, so that no link can lead out of it.
func copyMounts(planned []specs.Mount) ([]guestMount, error) {
	if info, err := os.Lstat("/dev"); err != nil || !info.IsDir() {
		return nil, errors.New("/dev is not a folder, so the workload could replace what is in it")
	}
	mounts := make([]guestMount, 1)
	for _, mount := range planned {
		destination, err := filepath.EvalSymlinks(path.Join("/", mount.Destination))
		switch {
		case errors.Is(err, fs.ErrNotExist): // a later mount covers it
		case err != nil:
			return nil, err
		case strings.HasPrefix(destination+"/", entryInGuest+"/"):
			return nil, fmt.Errorf("a mount at %s would cover %s", mount.Destination, entryInGuest)
		case destination == "/", destination == "/dev":
		case policy.IsBind(mount), mount.Type == "tmpfs": // gVisor has the others of its own
			copied, err := copyForGuest(destination)
			if err != nil {
				return nil, err
			}
			mounts = append(mounts, copied)
		}
	}
	// runsc makes mount points here, though gVisor has its own devices.
	err := unix.Mount("tmpfs", "/dev", "tmpfs", 0, "size=4096,mode=755")
	if err == nil {
		mounts[0], err = copyForGuest("/")
	}
	return mounts, err
}

func copyForGuest(destination string) (guestMount, error) {
	var filesystem unix.Statfs_t
	tree, err := mountns.Copy(unix.AT_FDCWD, destination, unix.AT_RECURSIVE)
	if err == nil {
		err = unix.Fstatfs(int(tree.Fd()), &filesystem)
	}
	return guestMount{destination, tree, filesystem.Flags}, err
}

// changeRoot mounts runsc's root on the working folder, and leaves the container's root for it.
func changeRoot() error {
	context, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(context)
	err = errors.Join(
		unix.FsconfigSetString(context, "size", "32m"),
		unix.FsconfigSetString(context, "mode", "755"),
		unix.FsconfigCreate(context),
	)
	if err != nil {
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
	for _, folder := range []string{mountsFolder, entryFolder, bundleFolder, "/dev", "/tmp", "/unmasked"} {
		err = errors.Join(err, os.Mkdir(folder, 0o755))
	}
	return err
}

// attach mounts a tree on a new mount point of its own kind, and closes it.
func attach(tree *os.File, target string) error {
	defer tree.Close()
	info, err := tree.Stat()
	if err == nil && info.IsDir() {
		err = os.Mkdir(target, 0o755)
	} else if err == nil {
		err = os.WriteFile(target, nil, 0o644)
	}
	if err == nil {
		err = unix.MoveMount(int(tree.Fd()), "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
	}
	if err != nil {
		return fmt.Errorf("mount %s: %w", target, err)
	}
	return nil
}

// addProc gives runsc the container's own, with its masks: gVisor's kernel keeps a copy.
func addProc(proc *os.File, memory int64) error {
	return errors.Join(
		attach(proc, "/proc"),
		// The kernel lets the file server mount one in its user namespace only if a whole one is in sight.
		// The server then drops this one.
		unix.Mount("proc", "/unmasked", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
		// runsc tells the workload this size, and heaps are sized by it.
		os.WriteFile("/meminfo", fmt.Appendf(nil, "MemTotal: %d kB\n", memory>>10), 0o444),
		unix.Mount("/meminfo", "/proc/meminfo", "", unix.MS_BIND, ""),
	)
}

func addPrograms(filter []byte) error {
	return errors.Join(
		unix.Mknod("/dev/null", unix.S_IFCHR|0o666, int(unix.Mkdev(1, 3))),
		attach(os.NewFile(guest.ProgramFD, "runsc"), runscProgram),
		attach(os.NewFile(guest.OwnProgramFD, "entry"), entryFolder+entryProgram),
		os.WriteFile(entryFolder+entryFilter, filter, 0o444),
		unix.Mount(entryFolder, entryFolder, "", unix.MS_BIND|unix.MS_REC, ""),
		unix.Mount("", entryFolder, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|unix.MS_NOSUID, ""),
	)
}
