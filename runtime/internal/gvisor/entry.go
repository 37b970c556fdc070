package gvisor

// #include "entry.h"
import "C"

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const (
	doorwayInGuest = C.ENTRY_FOLDER
	doorwayProgram = "/doorway"
	doorwayFilter  = "/" + C.ENTRY_FILTER
)

// throughDoorway returns a process as runsc is to start it. What is left out applies to its stand-in, on the host.
func (j *Job) throughDoorway(p *specs.Process) *specs.Process {
	umask := cmp.Or(p.User.Umask, j.Process.User.Umask, new(uint32(0o022)))
	return &specs.Process{
		Args: slices.Concat([]string{doorwayInGuest + doorwayProgram, C.ENTRY_COMMAND, fmt.Sprint(*umask)}, p.Args),
		Env:  p.Env, Cwd: p.Cwd, User: p.User, Terminal: p.Terminal, Capabilities: p.Capabilities, Rlimits: p.Rlimits, NoNewPrivileges: true,
	}
}
