package policy

import "github.com/opencontainers/runtime-spec/specs-go"

// Node is what policy knows of the machine.
type Node struct {
	// Arch is Go's name for the architecture.
	Arch string
	// Size is how much the node has of each resource. Percentages are shares of it.
	Size Limits
	// MaxOpenFiles is the highest descriptor limit that the runtime is able to set.
	MaxOpenFiles int64
	// MinOOMScore is the lowest oom_score_adj that the runtime is able to set.
	MinOOMScore int
	// NoSwapAccounting means that cgroups cannot cap swap here.
	NoSwapAccounting bool
	// UnnamedSyscalls are the calls that the node's libseccomp does not know by name.
	UnnamedSyscalls []string
}

// Request is a container's configuration, with what its references to the host turn out to mean.
type Request struct {
	Spec *specs.Spec
	// NoPivot asks for chroot in place of pivot_root.
	NoPivot bool
	// HostNamespaces are those that Spec joins by a path which leads to the host's own.
	HostNamespaces []specs.LinuxNamespaceType
	// Paths describes the root and each bind mount's source, by its path in Spec.
	Paths map[string]HostPath
	// OwnFiles are the runtime's programs, config and state.
	OwnFiles []string
	// EngineSockets are those found listening, besides the ones in the usual places.
	EngineSockets []string
	// Credentials are the paths that match [CredentialPatterns] for any name of a source.
	Credentials []string
	// Devices describes each device that the profile permits, if the host has it. It may describe others of the
	// host's too, so that a fix can name the host's path for a device that the request renames.
	Devices []specs.LinuxDevice
	// EnclosingMilliCPUs is the tightest CPU cap on the cgroups above the container's, if the
	// node has cgroup v1, where a cgroup cannot have a looser one than its parent. Otherwise it is zero.
	EnclosingMilliCPUs int64
	// Nonce is a text that no container can guess, from which this one's placeholders are made. A restart keeps it.
	Nonce string
	// TrustStores are the folders that match [Profile.TrustStorePatterns], and others where programs seek roots.
	TrustStores []string
	// Descriptors are those that the process would inherit.
	Descriptors []Descriptor
	// InImage says where each of [Profile.PathsInImage] leads within the root.
	InImage map[string]string
	// HoldsPod means that the engine itself vouches for this being a pod's pause container.
	HoldsPod bool
	// DockerName is the container's name in Docker's store, which no image chooses.
	DockerName string
}

// HostPath is what a path on the host leads to.
type HostPath struct {
	// Resolved is the path with no symlink in it.
	Resolved string
	IsSocket bool
	IsFolder bool
	// Device is set if the path is a device node.
	Device *specs.LinuxDevice
	// KernelFS is the type of the kernel's own filesystem, such as "proc",
	// that the path is in or has mounted below it.
	KernelFS string
	// Holds are the [Request.Landmarks] that are, by inode, at or below the path.
	Holds []string
	// Absent are those of Holds that do not exist. They count all the same, and change only the words of a refusal.
	Absent []string
	// Inside are those that are, by inode, at or above the path or a mount below it, under any of its names.
	Inside []string
	// InsideByName has the part of Inside that each of those names contributes.
	InsideByName [][]string
	// HoldsToken means that it is a pod's volume with a service account's token.
	// Only [Require.NoServiceAccount] needs it.
	HoldsToken bool

	ignoresAbsent bool
}

// Descriptor is an open file that a process would inherit.
type Descriptor struct {
	Number          int
	IsDirectory     bool
	IsNetworkSocket bool
}
