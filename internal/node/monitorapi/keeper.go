package monitorapi

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// KeeperName is the name of the keeper's process.
const KeeperName = "hardened-keeper"

// KeeperPID returns the id of the keeper that would replace a monitor, or zero if it has been killed or is stopped.
// It asks the kernel, so that the answer holds for a monitor of any release.
func KeeperPID(monitor int) int {
	parent, _ := strconv.Atoi(statusOf(monitor)["PPid"])
	status := statusOf(parent)
	if status["Name"] != KeeperName || strings.HasPrefix(status["State"], "T") || isKilled(status) {
		return 0
	}
	return parent
}

// isKilled holds from the signal on.
// A keeper stays the parent while it closes BPF links, which can take a quarter of a second.
func isKilled(status map[string]string) bool {
	pending, _ := strconv.ParseUint(status["ShdPnd"], 16, 64)
	return pending&(1<<(syscall.SIGKILL-1)) != 0
}

func statusOf(pid int) map[string]string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	fields := map[string]string{}
	for line := range strings.Lines(string(content)) {
		name, value, _ := strings.Cut(line, ":")
		fields[name] = strings.TrimSpace(value)
	}
	return fields
}
