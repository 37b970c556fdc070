package isolation

// The names. Only this table and the runtime's table of drivers have a use for them.
const (
	Namespaces = "namespaces"
	Gvisor     = "gvisor"
)

// LatestStateVersion is the highest [Kind.StateVersion].
const LatestStateVersion = 2

const everyFeature = 1<<featureCount - 1

var kinds = []Kind{
	{
		Name:         Namespaces,
		StateVersion: 1,
		features:     everyFeature &^ (1 << GuestKernel),
		whyNot:       [featureCount]string{GuestKernel: "the workload runs on the host's kernel"},
	},
	{
		Name:        Gvisor,
		Kernel:      "gVisor",
		Program:     "runsc",
		LeastTasks:  128,
		LeastMemory: 48 << 20,
		// It builds jails of its own, and catches the workload's calls with ptrace.
		HostCalls: []string{
			"clone", "unshare", "setns", "mount", "umount2", "pivot_root",
			"open_tree", "move_mount", "fsopen", "fsconfig", "fsmount", "ptrace",
		},
		StateVersion: 2,
		features:     1 << GuestKernel,
		whyNot: [featureCount]string{
			Landlock:           "gVisor has no Landlock",
			VisibleProcesses:   "the host's kernel does not see the workload's processes",
			SupervisedCalls:    "gVisor reports a call without waiting for an answer",
			ReportsDeniedCalls: "gVisor does not report the calls that a filter denies",
			ReportsDeniedWrite: "gVisor fails a write without telling the host",
			SurvivesTaskLimit:  "gVisor's kernel does not survive reaching the limit on tasks",
			UserNamespace:      "gVisor makes user namespaces of its own",
			HostNamespaces:     "the workload is in none of the host's",
			SharedPIDNamespace: "each container has a kernel of its own",
			Devices:            "gVisor passes no device through",
			SysAdmin:           "gVisor fails the watched calls for lack of it",
			RawNetwork:         "gVisor passes only TCP and UDP sockets through",
			BindService:        "CAP_NET_BIND_SERVICE does not reach beyond gVisor",
			Sysctls:            "of the host's settings only the network's reach the workload",
			SecurityLabels:     "the host's security modules do not see the workload",
			StartHooks:         "it would run a program of the image on the host's kernel",
			NoProc:             "gVisor is started from there",
			ExtraFiles:         "only stdio is passed through",
			NotifySocket:       "NOTIFY_SOCKET is set, and the workload can reach no Unix socket of the host",
			Launcher:           "a sandbox starts its commands on the host's kernel",
			EarlyExec:          "the container has no kernel until then",
			SubCgroups:         "under gVisor a command cannot have a cgroup of its own",
		},
	},
}
