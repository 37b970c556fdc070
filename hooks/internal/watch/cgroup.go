package watch

import (
	"errors"
	"fmt"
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
	kill *os.File
}

// OpenCgroup opens a cgroup other than the root.
func OpenCgroup(path string) (*Cgroup, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var info unix.Stat_t
	kill, err := unix.Openat(int(dir.Fd()), "cgroup.kill", unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s has no usable cgroup.kill, which needs cgroup v2 and Linux 5.14 (%s)", path, unix.ErrnoName(errnoOf(err))), dir.Close())
	}
	c := &Cgroup{Dir: dir, kill: os.NewFile(uintptr(kill), "cgroup.kill")}
	if err := unix.Fstat(int(dir.Fd()), &info); err != nil {
		c.Close()
		return nil, err
	}
	c.ID = info.Ino
	return c, nil
}

func errnoOf(err error) unix.Errno {
	errno, _ := errors.AsType[unix.Errno](err)
	return errno
}

// Members lists the processes in the cgroup itself.
func (c *Cgroup) Members() ([]int, error) {
	content, err := os.ReadFile(filepath.Join(c.Dir.Name(), "cgroup.procs"))
	var pids []int
	for field := range strings.FieldsSeq(string(content)) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids, err
}

// Kill kills every process in and below the cgroup, at once. A cgroup that is gone is no error.
func (c *Cgroup) Kill() error {
	if _, err := c.kill.WriteAt([]byte("1"), 0); err != nil && !errors.Is(err, unix.ENODEV) && !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}

// CPU returns the time that the cgroup has used, or zero if it is gone.
func (c *Cgroup) CPU() time.Duration {
	microseconds, _ := readNumber(filepath.Join(c.Dir.Name(), "cpu.stat"), "usage_usec")
	return time.Duration(microseconds) * time.Microsecond
}

// Close lets go of the cgroup.
func (c *Cgroup) Close() { _, _ = c.kill.Close(), c.Dir.Close() }

// MemoryPeak returns the most bytes that a cgroup of either version has held, or zero if it is gone.
func MemoryPeak(dir string) int64 {
	for _, name := range []string{"memory.peak", "memory.max_usage_in_bytes"} {
		if peak, err := readNumber(filepath.Join(dir, name), ""); err == nil {
			return peak
		}
	}
	return 0
}

// readNumber reads the number on the first line that starts with a label.
func readNumber(path, label string) (int64, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(content)) {
		if number, ok := strings.CutPrefix(line, label); ok {
			return strconv.ParseInt(strings.TrimSpace(number), 10, 64)
		}
	}
	return 0, fmt.Errorf("%s has no %q", path, label)
}
