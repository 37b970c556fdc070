package rig

import (
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"os"
	"strings"
)

// MonitorPID returns the id of the process that listens on the private host's monitor socket, or 0.
func MonitorPID() int {
	pid, _ := monitorapi.ListenerPID(layout.MonitorSocket)
	return pid
}

// KeeperPID returns the id of the monitor's parent, or 0.
func KeeperPID() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", MonitorPID()))
	_, parent, _ := strings.Cut(string(status), "PPid:")
	var pid int
	_, _ = fmt.Sscan(parent, &pid)
	return pid
}
