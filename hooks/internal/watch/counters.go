package watch

import (
	"bytes"
	"fmt"
	"hardened/hooks/record"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Counters are where a container's usage is read. Each reads as zero once its cgroup is gone.
type Counters struct {
	Cgroup *Cgroup
	// Memory and Tasks are the folders of those controllers, which on a hybrid node are not Cgroup.
	Memory, Tasks string
}

// CPU returns the time that the container has used.
func (c Counters) CPU() time.Duration {
	microseconds, _ := readNumber(filepath.Join(c.Cgroup.Dir.Name(), "cpu.stat"), "usage_usec")
	return time.Duration(microseconds) * time.Microsecond
}

// MemoryPeak returns the most bytes that the container has held, page cache included.
func (c Counters) MemoryPeak() int64 { return c.memory("memory.peak", "memory.max_usage_in_bytes") }

// memory reads whichever file this version of cgroups has.
func (c Counters) memory(names ...string) int64 {
	for _, name := range names {
		if bytes, err := readNumber(filepath.Join(c.Memory, name), ""); err == nil {
			return bytes
		}
	}
	return 0
}

// WorkingSet returns the memory that the kernel cannot take back. It returns zero
// if that is plainly no more than least, and so spares the kernel its statistics.
func (c Counters) WorkingSet(least int64) int64 {
	total := c.memory("memory.current", "memory.usage_in_bytes")
	if total <= least {
		return 0
	}
	content, _ := os.ReadFile(filepath.Join(c.Memory, "memory.stat"))
	var held int64
	for _, label := range []string{"anon ", "shmem ", "total_rss "} {
		bytes, _ := findNumber(content, label)
		held += bytes
	}
	return min(held, total)
}

// RefusedTasks counts the forks and threads that have failed at the cap.
func (c Counters) RefusedTasks() int64 {
	count, _ := readNumber(filepath.Join(c.Tasks, "pids.events"), "max ")
	return count
}

// WrittenByLiving sums what the threads that have not begun to end have written to disks.
// Read after the sum of those that have ended, it counts no thread twice.
func (c Counters) WrittenByLiving() (sum int64) {
	threads, _ := c.Cgroup.list("cgroup.threads")
	for _, thread := range threads {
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
	processes, _ := c.Cgroup.Members()
	threads, _ := c.Cgroup.list("cgroup.threads")
	holding := record.Holding{MemoryBytes: c.WorkingSet(0), Processes: int64(len(processes)), Threads: int64(len(threads))}
	for _, pid := range processes {
		if folder, err := os.Open(fmt.Sprintf("/proc/%d/fd", pid)); err == nil {
			names, _ := folder.Readdirnames(0)
			holding.OpenFiles += int64(len(names))
			_ = folder.Close()
		}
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
