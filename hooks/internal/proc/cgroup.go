package proc

import (
	"errors"
	"fmt"
	"hardened/internal/linux"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Cgroup is a container's folder in the cgroup v2 hierarchy.
type Cgroup struct {
	Dir *os.File
	// ID is how BPF programs know the cgroup. It is never reused until the node restarts.
	ID uint64

	// kill is held open, so that it cannot come to mean a later cgroup of the same name.
	kill     *os.File
	counters []*os.File
}

// OpenCgroup opens a cgroup other than the root.
func OpenCgroup(path string) (*Cgroup, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var info unix.Stat_t
	if err := unix.Fstat(int(dir.Fd()), &info); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	kill, err := unix.Openat(int(dir.Fd()), "cgroup.kill", unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		_ = dir.Close()
		errno, _ := errors.AsType[unix.Errno](err)
		return nil, fmt.Errorf("%s has no usable cgroup.kill, which needs cgroup v2 and Linux 5.14 (%s)",
			path, unix.ErrnoName(errno))
	}
	return &Cgroup{Dir: dir, ID: info.Ino, kill: os.NewFile(uintptr(kill), "cgroup.kill")}, nil
}

// SavedCgroup is what the keeper has of a cgroup, beside its files.
type SavedCgroup struct {
	Path string `json:"Path"`
	ID   uint64 `json:"ID"`
}

// Saved returns what another monitor needs to adopt the cgroup.
func (c *Cgroup) Saved() SavedCgroup { return SavedCgroup{c.Dir.Name(), c.ID} }

// Files returns the folder and its cgroup.kill.
func (c *Cgroup) Files() []*os.File { return []*os.File{c.Dir, c.kill} }

// Adopt takes over the descriptors of [Cgroup.Files]. The cgroup may be gone.
func (s SavedCgroup) Adopt(fds []int) *Cgroup {
	dir, kill := os.NewFile(uintptr(fds[0]), s.Path), os.NewFile(uintptr(fds[1]), "cgroup.kill")
	return &Cgroup{Dir: dir, ID: s.ID, kill: kill}
}

// IsGone reports whether the cgroup has been removed, though another may have its path.
func (c *Cgroup) IsGone() bool {
	var info unix.Stat_t
	return unix.Stat(c.Dir.Name(), &info) != nil || info.Ino != c.ID
}

// Members lists the processes in and below the cgroup.
func (c *Cgroup) Members() ([]int, error) { return listBelow(c.Dir.Name(), "cgroup.procs") }

func (c *Cgroup) threads() []int {
	threads, _ := listBelow(c.Dir.Name(), "cgroup.threads")
	return threads
}

// listBelow reads a folder before those below it, so that a process which is being moved down is not missed.
func listBelow(dir, file string) (ids []int, err error) {
	content, err := os.ReadFile(filepath.Join(dir, file))
	for field := range strings.FieldsSeq(string(content)) {
		id, _ := strconv.Atoi(field)
		ids = append(ids, id)
	}
	const linksOfALeaf = 2
	var info unix.Stat_t
	if unix.Stat(dir, &info) != nil || info.Nlink <= linksOfALeaf {
		return ids, err
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			below, _ := listBelow(filepath.Join(dir, entry.Name()), file)
			ids = append(ids, below...)
		}
	}
	return ids, err
}

// MakeChild makes a cgroup below this one. It has no controllers, so its processes count as this one's.
func (c *Cgroup) MakeChild(name string) (*Cgroup, error) {
	if err := unix.Mkdirat(int(c.Dir.Fd()), name, 0o755); err != nil {
		return nil, &os.PathError{Op: "mkdir", Path: filepath.Join(c.Dir.Name(), name), Err: err}
	}
	// Whatever the monitor's umask, a workload that is not root may look at its own cgroup.
	_ = unix.Fchmodat(int(c.Dir.Fd()), name, 0o755, 0)
	return OpenCgroup(filepath.Join(c.Dir.Name(), name))
}

// Admit moves a process in.
func (c *Cgroup) Admit(pid int) error {
	return os.WriteFile(filepath.Join(c.Dir.Name(), "cgroup.procs"), []byte(strconv.Itoa(pid)), 0)
}

// Remove waits until the cgroup is empty, and removes it. A process that ends leaves its filter and tells its parent
// a moment before it leaves its cgroup.
func (c *Cgroup) Remove() {
	for pause := time.Millisecond; errors.Is(unix.Rmdir(c.Dir.Name()), unix.EBUSY); pause = min(2*pause, time.Second) {
		time.Sleep(pause)
	}
}

// RemoveEmptyChildren removes those whose names have a prefix.
func (c *Cgroup) RemoveEmptyChildren(prefix string) {
	entries, _ := os.ReadDir(c.Dir.Name())
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = unix.Unlinkat(int(c.Dir.Fd()), entry.Name(), unix.AT_REMOVEDIR)
		}
	}
}

// Kill kills every process in and below the cgroup, at once. A cgroup that is gone is no error.
func (c *Cgroup) Kill() error {
	_, err := c.kill.WriteAt([]byte("1"), 0)
	if err != nil && !errors.Is(err, unix.ENODEV) && !errors.Is(err, unix.ENOENT) {
		return err
	}
	_ = linux.Control(c.Dir, thaw) // it may be closed by now, if the kill has ended the container
	return nil
}

// thaw is for a cgroup that has been killed. libcontainer calls a frozen one paused, even when it is empty.
func thaw(dir int) error {
	freeze, err := unix.Openat(dir, "cgroup.freeze", unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(freeze)
	_, err = unix.Write(freeze, []byte("0"))
	return err
}

// Close lets go of the cgroup.
func (c *Cgroup) Close() {
	for _, file := range append(c.counters, c.kill, c.Dir) {
		_ = file.Close()
	}
}
