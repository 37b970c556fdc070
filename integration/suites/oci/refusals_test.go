//go:build lane

package oci

import "hardened/integration/suites/internal/compare"

// A program that is refused its container loses all its assertions, though its exit code may still be 0.
var refusals = []compare.Refusal{
	{
		Cases: `^linux_cgroups_(relative_)?devices: `, Says: "refused the device rule",
		Why: "a device beyond the standard ones needs permit.devices",
	},
	{
		Cases: `^linux_rootfs_propagation: `, Says: "refused the capability CAP_SYS_ADMIN",
		Why: "CAP_SYS_ADMIN needs permit.capabilities",
	},
	{
		Cases: `^linux_cgroups_(relative_)?memory: `, Says: "refused --oom-kill-disable", Always: true,
		Why: "without the OOM killer, a container at its memory cap would hang",
	},
	{
		Cases: `^linux_ns_itype: |^linux_ns_path: set mnt `, Says: "refused a shared mount namespace", Always: true,
		Why: "a container needs a mount namespace of its own",
	},
	{
		Cases: `^process_capabilities($|: )`, Says: "refused a privileged container", Always: true,
		Why: "a container with every capability would be root on the host",
	},
	{
		Cases: `^process_capabilities_fail: `, Says: "refused the capability CAP_TEST", Always: true,
		Why: "an unknown capability is an error, as this program demands; runc only warns, and so reaches the inspector",
	},
	{
		Cases: `: expected \w+ capability CAP_(NET_RAW|MKNOD) set$`,
		Why:   "CAP_NET_RAW and CAP_MKNOD are dropped without permit.capabilities",
	},
	{
		Cases: `: has expected noNewPrivileges$`, Always: true,
		Why: "no_new_privs is always set without a user namespace",
	},
}
