// Package isolation is the table of the ways to isolate a container, and of what each of them can do.
// Policy, the runtime, the monitor and doctor ask a [Kind] for a [Feature], and never for its name.
package isolation

import "fmt"

// Feature is something that one isolation has and another may lack.
type Feature int

// The features.
const (
	GuestKernel        Feature = iota // the workload runs on a kernel of its own, which reports to the monitor
	Landlock                          // Landlock can restrict the workload
	VisibleProcesses                  // the monitor sees each of the workload's processes
	SupervisedCalls                   // a call can wait for the monitor's answer
	ReportsDeniedCalls                // the monitor learns of a call that a filter denies
	ReportsDeniedWrite                // the monitor learns of a write to a read-only mount
	SurvivesTaskLimit                 // the container lives on when it reaches its limit on tasks
	UserNamespace                     // the container can have a user namespace
	HostNamespaces                    // the workload can be in a namespace of the host
	SharedPIDNamespace                // the workload can be in another container's pid namespace
	Devices                           // the workload can be given devices of the host
	SysAdmin                          // the workload can have CAP_SYS_ADMIN
	RawNetwork                        // CAP_NET_ADMIN and CAP_NET_RAW have their effect
	BindService                       // CAP_NET_BIND_SERVICE has its effect
	Sysctls                           // sysctls other than the network's reach the workload
	SecurityLabels                    // AppArmor and SELinux see the workload
	StartHooks                        // a startContainer hook runs as isolated as the workload
	NoProc                            // the container can do without /proc
	ExtraFiles                        // a process can inherit more than its stdio
	NotifySocket                      // the workload can reach systemd's NOTIFY_SOCKET
	Launcher                          // the first process can be the launcher, as in a sandbox
	EarlyExec                         // an exec can come before the start
	SubCgroups                        // an exec can have a cgroup of its own

	featureCount
)

// Kind is one isolation. The zero Kind has no feature.
type Kind struct {
	// Name is the value of the config's key "isolation".
	Name string
	// Kernel is what messages call the guest kernel, and Program is what the node needs to run it.
	Kernel, Program string
	// LeastTasks and LeastMemory are the least in which the guest kernel starts and takes an exec.
	LeastTasks, LeastMemory int64
	// HostCalls are the watched calls that the guest kernel makes of the host's.
	HostCalls []string
	// StateVersion is the version of a container's saved state. It is the first that knows this isolation,
	// so that an older release refuses the container, and does not run an exec on the host's kernel.
	StateVersion int

	features uint64 // a bit for each
	whyNot   [featureCount]string
}

// Has reports whether the isolation has a feature.
func (k Kind) Has(feature Feature) bool { return k.features&(1<<feature) != 0 }

// WhyNot says why the isolation lacks a feature, in the words of a refusal.
func (k Kind) WhyNot(feature Feature) string { return k.whyNot[feature] }

// Lookup returns the isolation of a name. The empty name means [Namespaces], and an unknown one is an error.
func Lookup[Name ~string](name Name) (Kind, error) {
	if name == "" {
		name = Namespaces
	}
	for i := range kinds {
		if kinds[i].Name == string(name) {
			return kinds[i], nil
		}
	}
	return Kind{}, fmt.Errorf("this release knows no isolation %.80q", name)
}

// Of is [Lookup] for a name that has been checked already. An unknown one gets the zero Kind.
func Of[Name ~string](name Name) Kind {
	kind, _ := Lookup(name)
	return kind
}

// Names returns the name of every isolation.
func Names() []string {
	var names []string
	for i := range kinds {
		names = append(names, kinds[i].Name)
	}
	return names
}
