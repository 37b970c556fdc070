package proc

import (
	"bytes"
	"fmt"
	"hardened/hooks/record"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Counters are where a container's usage is read. Each reads as zero once its cgroup is gone.
type Counters struct {
	cgroup     *Cgroup
	memoryStat string
	// These are read every second, and opening one costs ten times as much as reading it.
	cpu, memory, memoryPeak, tasks counter
}

// Counters opens the cgroup's counters, which last until it is closed.
// On a hybrid node the controllers of memory and tasks have other folders.
func (c *Cgroup) Counters(memory, tasks string) Counters {
	if c.IsGone() {
		return Counters{cgroup: c}
	}
	return Counters{
		cgroup:     c,
		memoryStat: filepath.Join(memory, "memory.stat"),
		cpu:        c.openCounter(c.Dir.Name(), "cpu.stat"),
		tasks:      c.openCounter(tasks, "pids.events"),
		memory:     c.openCounter(memory, "memory.current", "memory.usage_in_bytes"),
		memoryPeak: c.openCounter(memory, "memory.peak", "memory.max_usage_in_bytes"),
	}
}

type counter struct{ file *os.File }

// openCounter opens whichever file this version of cgroups has.
func (c *Cgroup) openCounter(folder string, names ...string) counter {
	for _, name := range names {
		if fd, err := unix.Open(filepath.Join(folder, name), unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
			file := os.NewFile(uintptr(fd), name)
			c.counters = append(c.counters, file)
			return counter{file}
		}
	}
	return counter{}
}

func (c counter) read(label string) int64 {
	var start [128]byte
	length, _ := c.file.ReadAt(start[:], 0)
	number, _ := findNumber(start[:length], label)
	return number
}

// CPU returns the time that the container has used.
func (c Counters) CPU() time.Duration {
	return time.Duration(c.cpu.read("usage_usec")) * time.Microsecond
}

// MemoryPeak returns the most bytes that the container has held, page cache included.
func (c Counters) MemoryPeak() int64 { return c.memoryPeak.read("") }

// WorkingSet returns the memory that the kernel cannot take back. It returns zero
// if that is plainly no more than least, and so spares the kernel its statistics.
func (c Counters) WorkingSet(least int64) int64 {
	total := c.memory.read("")
	if total <= least {
		return 0
	}
	content, _ := os.ReadFile(c.memoryStat)
	var held int64
	for _, label := range []string{"anon ", "shmem ", "total_rss "} {
		bytes, _ := findNumber(content, label)
		held += bytes
	}
	return min(held, total)
}

// RefusedTasks counts the forks and threads that have failed at the limit.
func (c Counters) RefusedTasks() int64 { return c.tasks.read("max ") }

// WrittenByLiving sums what the threads that have not begun to end have written to disks.
// Read after the sum of those that have ended, it counts no thread twice.
func (c Counters) WrittenByLiving() (sum int64) {
	for _, thread := range c.cgroup.threads() {
		folder := fmt.Sprintf("/proc/%[1]d/task/%[1]d/", thread)
		if written, _ := readNumber(folder+"io", "write_bytes:"); written > 0 && !isEnding(folder) {
			sum += written
		}
	}
	return sum
}

func isEnding(thread string) bool {
	const flagsField, exiting = 6, 4 // counted from after the name, which may hold anything
	content, _ := os.ReadFile(thread + "stat")
	fields := strings.Fields(string(content[bytes.LastIndexByte(content, ')')+1:]))
	if len(fields) <= flagsField {
		return true
	}
	flags, _ := strconv.ParseUint(fields[flagsField], 10, 64)
	return flags&exiting != 0
}

// Holding says what the container has now.
func (c Counters) Holding() record.Holding {
	processes, _ := c.cgroup.Members()
	holding := record.Holding{
		MemoryBytes: c.WorkingSet(0), Processes: int64(len(processes)), Threads: int64(len(c.cgroup.threads())),
	}
	for _, pid := range processes {
		files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
		holding.OpenFiles += int64(len(files))
	}
	return holding
}

// readNumber reads the number on the first line that starts with a label.
func readNumber(path, label string) (int64, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	return findNumber(content, label)
}

func findNumber(content []byte, label string) (int64, error) {
	for line := range strings.Lines(string(content)) {
		if number, ok := strings.CutPrefix(line, label); ok {
			return strconv.ParseInt(strings.TrimSpace(number), 10, 64)
		}
	}
	return 0, fmt.Errorf("there is no %q", label)
}
