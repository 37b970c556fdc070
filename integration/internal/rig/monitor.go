package rig

import (
	"hardened/internal/layout"
	"hardened/internal/monitorapi"
)

// MonitorPID returns the id of the process that listens on the private host's monitor socket, or 0.
func MonitorPID() int {
	pid, _ := monitorapi.ListenerPID(layout.MonitorSocket)
	return pid
}
