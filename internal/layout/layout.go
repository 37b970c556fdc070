// Package layout names the files that hardened keeps on a node.
package layout

// Where configuration, state and records live.
const (
	ConfigDir  = "/etc/hardened"
	ConfigFile = ConfigDir + "/config.toml"

	StateDir = "/run/hardened"
	// Containers is the default --root. Engines name a folder of their own.
	Containers    = StateDir + "/containers"
	FilterCache   = StateDir + "/filters"
	Registrations = StateDir + "/registrations"
	MonitorSocket = StateDir + "/monitor.sock"
	SeccompSocket = StateDir + "/seccomp.sock"
	MonitorLock   = StateDir + "/monitor.lock"
	// EmptyDir is the root of every gate.
	EmptyDir = StateDir + "/empty"

	RecordsDir = "/var/lib/hardened"
	MonitorLog = RecordsDir + "/monitor.log"
)

// MonitorProgram is the monitor's file name. It is installed beside the runtime.
const MonitorProgram = "hardenedd"
