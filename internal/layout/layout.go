// Package layout names the files that hardened keeps on a node, and the ids that it uses there.
package layout

import "strings"

// Where configuration, state and records live.
const (
	ConfigDir  = "/etc/hardened"
	ConfigFile = ConfigDir + "/config.toml"

	StateDir = "/run/hardened"
	// Containers is the default --root. Engines name a folder of their own.
	Containers = StateDir + "/containers"
	// Tasks has the shim's containers, in a folder for each of containerd's namespaces.
	Tasks         = StateDir + "/tasks"
	FilterCache   = StateDir + "/filters"
	Registrations = StateDir + "/registrations"
	MonitorSocket = StateDir + "/monitor.sock"
	SeccompSocket = StateDir + "/seccomp.sock"
	MonitorLock   = StateDir + "/monitor.lock"
	// IDLocks is locked, at a byte of the container's own, while one is created or deleted.
	IDLocks = StateDir + "/ids.lock"
	// IDRanges has the leases of the containers that have a private user namespace.
	IDRanges = StateDir + "/ranges"
	// StagingDir is empty on the host. Such a container's init has the sources of its mounts there.
	StagingDir = StateDir + "/staging"
	// AuditBacklog has the entries that wait for room on the disk of the records.
	AuditBacklog = StateDir + "/backlog.jsonl"
	// ServiceAddresses says where the sandbox service listens.
	ServiceAddresses = StateDir + "/sandbox-addresses.json"
	// EmptyDir is the root of every gate, and of the sandbox service's front.
	EmptyDir = StateDir + "/empty"

	// LastingDir has the bundles, the sockets and the keys of lasting sandboxes.
	LastingDir = "/run/hardened-lasting"

	RecordsDir = "/var/lib/hardened"
	MonitorLog = RecordsDir + "/monitor.log"
	// HolderLog has the failures of all lasting sandboxes' holders.
	HolderLog = RecordsDir + "/holders.log"

	// LastingStore has the files of every caller's lasting sandboxes and snapshots, and the templates.
	LastingStore = RecordsDir + "-sandbox/lasting"
)

// OwnFolders are those that no container may mount.
func OwnFolders() []string {
	return []string{ConfigDir, StateDir, RecordsDir, LastingDir, LastingStore}
}

// The file names of our programs, which are installed side by side.
const (
	RuntimeProgram = "hardened"
	MonitorProgram = "hardenedd"
	ShimProgram    = shimPrefix + shimSuffix
	PolicyProgram  = "hardened-policy"
	SandboxProgram = "hardened-sandbox"
	HolderProgram  = "hardened-holder"
	InsideProgram  = "hardened-inside"
)

// InsidePath is where a lasting sandbox has InsideProgram.
const InsidePath = "/.hardened/inside"

const shimPrefix, shimSuffix = "containerd-shim-hardened", "-v1"

// ShimFor returns the file name under which the shim pins a profile.
func ShimFor(profile string) string { return shimPrefix + "-" + profile + shimSuffix }

// ProfileOfShim undoes ShimFor. The shim's own name gives no profile, and any other is not known.
func ProfileOfShim(name string) (profile string, isKnown bool) {
	if name == ShimProgram {
		return "", true
	}
	profile = strings.TrimSuffix(strings.TrimPrefix(name, shimPrefix+"-"), shimSuffix)
	return profile, profile != "" && name == ShimFor(profile)
}
