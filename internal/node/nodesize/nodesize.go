// Package nodesize measures the machine, of which a percentage in the config is a share.
package nodesize

import (
	"errors"
	"fmt"
	"hardened/internal/cpulist"
	"hardened/policy"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Read returns all that the machine has of each resource.
func Read() (policy.Limits, error) {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return policy.Limits{}, os.NewSyscallError("sysinfo", err)
	}
	pids, pidsErr := ProcNumber("sys/kernel/pid_max")
	threads, threadsErr := ProcNumber("sys/kernel/threads-max")
	files, filesErr := ProcNumber("sys/fs/nr_open")
	return policy.Limits{
		Memory:    int64(info.Totalram) * int64(info.Unit),
		Swap:      int64(info.Totalswap) * int64(info.Unit),
		MilliCPUs: 1000 * onlineCPUs(),
		Tasks:     min(pids, threads),
		OpenFiles: files,
	}, errors.Join(pidsErr, threadsErr, filesErr)
}

// ProcNumber reads a file of /proc that holds one number.
func ProcNumber(name string) (number int64, _ error) {
	content, err := os.ReadFile("/proc/" + name)
	if err == nil {
		number, err = strconv.ParseInt(strings.TrimSpace(string(content)), 10, 64)
	}
	if err != nil {
		return 0, fmt.Errorf("read /proc/%s: %w", name, err)
	}
	return number, nil
}

// onlineCPUs does not go by our own affinity, which is the engine's and not a container's.
func onlineCPUs() int64 {
	content, _ := os.ReadFile("/sys/devices/system/cpu/online")
	return max(cpulist.Count(string(content)), int64(runtime.NumCPU()))
}
