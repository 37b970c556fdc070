//go:build lane

package critest

import "hardened/integration/suites/internal/compare"

var refusals = []compare.Refusal{
	{
		Cases: `HostNetwork is true|portforward in host network|HostPID$|HostIpc is true`, Says: "set host_namespaces",
		Why: "a namespace of the host needs permit.host_namespaces",
	},
	{
		Cases: `adding capability$|with SYS_ADMIN$|and SYS_ADMIN$`, Says: "set capabilities",
		Why: "CAP_NET_ADMIN and CAP_SYS_ADMIN need permit.capabilities",
	},
	{
		Cases: `Privileged is true|when privileged$|adding ALL capabilities|Container Mount Propagation /`, Says: "a privileged container", Always: true,
		Why: "a privileged container would be root on the host",
	},
	{
		Cases: `Container (Mount Readonly|OOM) /`, Says: "a privileged container or pod", Always: true,
		Why: "a privileged pod is refused whole, even for a container that is not privileged",
	},
	{
		Cases: `should allow privilege escalation`, Says: "Effective uid: 1000", Always: true,
		Why: "no_new_privs is always set without a user namespace",
	},
	{
		Cases: `nil profile, which is unconfined|seccomp unconfined on the container`, Says: "Seccomp:\t2", Always: true,
		Why: "the system call filter is always on",
	},
}
