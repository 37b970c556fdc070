package layout

// The node's ids that we hand out: to sandboxes from SandboxIDs up, and to private user namespaces from PrivateIDs up
// to EndOfIDs. The second part lies above all that useradd, the kubelet, systemd-nspawn, SSSD and FreeIPA hand out
// unless they are told otherwise, and below the ids that systemd keeps for foreign images.
const (
	SandboxIDs = 0x7000_0000
	// FrontID is that of the sandbox service's front. No sandbox gets it.
	FrontID    = SandboxIDs
	PrivateIDs = 0x7739_0000
	EndOfIDs   = 0x7ffe_0000
)
