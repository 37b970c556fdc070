package gvisor

// #include "entry.h"
import "C"

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// The guest entry, in entry.c, begins each process on the guest kernel, and puts it under the workload's filter.
const (
	entryInGuest = C.ENTRY_FOLDER
	entryProgram = "/doorway"
	entryFilter  = "/" + C.ENTRY_FILTER
)

// throughEntry returns a process as runsc is to start it. What it leaves out applies to our process on the host.
func (k *Kernel) throughEntry(p *specs.Process) *specs.Process {
	umask := cmp.Or(p.User.Umask, k.job.Process.User.Umask, new(uint32(0o022)))
	entry := []string{entryInGuest + entryProgram, C.ENTRY_COMMAND, fmt.Sprint(*umask)}
	return &specs.Process{
		Args: slices.Concat(entry, p.Args), Env: p.Env, Cwd: p.Cwd, User: p.User, Terminal: p.Terminal,
		Capabilities: p.Capabilities, Rlimits: p.Rlimits, NoNewPrivileges: true,
	}
}

// groupSignaller returns a process that signals a process group of any user, or kills its leader's session.
func groupSignaller(group int, signal syscall.Signal) *specs.Process {
	kill := []string{"CAP_KILL"}
	return &specs.Process{
		Args: []string{entryInGuest + entryProgram, C.ENTRY_SIGNAL, fmt.Sprint(group), fmt.Sprint(int(signal))},
		Cwd:  "/", NoNewPrivileges: true,
		Capabilities: &specs.LinuxCapabilities{Bounding: kill, Effective: kill, Permitted: kill},
	}
}
