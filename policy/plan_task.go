package policy

import (
	"fmt"
	"hardened/internal/codes"
	"hardened/internal/isolation"
	"hardened/internal/syscalls"
	"hardened/policy/internal/tomltree"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const toolAnnotation = "hardened.tool"

// Task is how a container's work is confined, above the floor. The zero value confines nothing.
type Task struct {
	Filesystem Filesystem `json:"filesystem,omitzero"`
	// Scratch are the temporary folders. The first has the filesystem,
	// in which the runtime makes a folder for each of the others.
	Scratch []string `json:"scratch,omitempty"`
	// Sealed are the folders that turn read-only at the start: those that the monitor fills,
	// and one that libcontainer leaves writable.
	Sealed []string `json:"sealed,omitempty"`
	// Programs is nil if anything may run.
	Programs []string `json:"programs,omitzero"`
	// Tools are the scopes among which an exec must find its own.
	Tools []Tool `json:"tools,omitempty"`
	// IsOneTool means that the first process is in the only one of Tools too.
	IsOneTool    bool   `json:"is_one_tool,omitempty"`
	IsOneProgram bool   `json:"is_one_program,omitempty"`
	Output       Output `json:"output,omitzero"`
	// Syscalls is nil unless the floor's are narrowed.
	Syscalls []string `json:"syscalls,omitzero"`
	// IsRecorded means that the monitor notes what each program does, to learn or for a baseline.
	IsRecorded bool `json:"is_recorded,omitempty"`
	// Mounts are where a recorded container has any.
	Mounts []string `json:"mounts,omitempty"`
}

// HasAllowlist reports whether the container's processes go under Landlock.
func (t Task) HasAllowlist() bool { return t.Programs != nil || len(t.Tools) > 0 }

// FirstScope returns the scope of the first process, which is "" if it has none.
func (t Task) FirstScope() string {
	if !t.IsOneTool {
		return ""
	}
	return t.Tools[0].Name
}

// ScopeMayWrite reports whether a scope leaves its processes a file to write, by a path with no link in it.
func (t Task) ScopeMayWrite(scope, file string) bool {
	return !slices.ContainsFunc(t.Tools, func(tool Tool) bool {
		return tool.Name == scope && tool.Writable != nil && !Filesystem{Writable: tool.Writable}.Lists(file)
	})
}

// CheckEarlyExec refuses an exec in a container that has not started, if some of the terms hold only from the start.
func (t Terms) CheckEarlyExec() error {
	var why string
	switch kind := isolation.Of(t.Profile.Isolation); {
	case !kind.Has(isolation.EarlyExec):
		why = kind.WhyNot(isolation.EarlyExec)
	case t.Limits.Budgets != Budgets{} || len(t.Task.Sealed) > 0:
		why = "the container's budgets and filesystem mode hold only from then"
	default:
		return nil
	}
	return Refuse(codes.EarlyExec, "an exec before the start", why, advise("start it first"))
}

// HasRelay reports whether the container's output passes through a relay.
func (t Terms) HasRelay() bool { return t.Limits.Output > 0 || t.Task.Output.Filter }

// planTask comes before the steps that carry the task out.
func (pl *planner) planTask(plan *Plan, request *Request) error {
	p := pl.profile
	if request.HoldsPod {
		if pl.limits.Budgets != (Budgets{}) {
			pl.changed(inTask, "it only holds a pod's namespaces, and its end would end the pod",
				"gave the pause container no budgets")
		}
		pl.limits.Budgets = Budgets{}
		return nil
	}
	pl.task = Task{
		Filesystem: p.Filesystem, Programs: p.Programs, Tools: p.Tools, IsOneProgram: p.Require.OneProgram,
		Output: p.Output, Syscalls: p.Syscalls, IsRecorded: p.Learns || p.Baseline != "",
	}
	if pl.task.IsRecorded {
		for _, mount := range plan.Spec.Mounts {
			pl.task.Mounts = append(pl.task.Mounts, destinationOf(mount))
		}
	}
	if name, isChosen := plan.Spec.Annotations[toolAnnotation]; isChosen {
		tool, err := p.tool(strings.ToLower(strings.TrimSpace(name)))
		if err != nil {
			return err
		}
		pl.task.Tools = []Tool{tool}
		pl.task.IsOneTool = true
		plan.Egress = tool.Narrow(plan.Egress)
		if tool.Allow != nil {
			pl.profile.Origin.Scope = tool.Name
		}
	} else if len(p.Tools) > 0 {
		pl.changed(inTask, "the annotation "+toolAnnotation+" names none", "left the first process outside the scopes")
	}
	if pl.task.HasAllowlist() && !hasProc(plan.Spec) {
		return refuseInvalid("a container without /proc", "its list of programs is put in force from there")
	}
	if p.Require.NoServiceAccount {
		pl.leaveOutTokens(plan, request)
	}
	return nil
}

func (p *Profile) tool(name string) (Tool, error) {
	var names []string
	for _, tool := range p.Tools {
		if tool.Name == name {
			return tool, nil
		}
		names = append(names, tool.Name)
	}
	why := fmt.Sprintf("the profile %s has no scopes", p.Name)
	if len(names) > 0 {
		nearest := tomltree.Nearest(name, names)
		why = fmt.Sprintf("the profile %s has none of that name; the nearest is %q", p.Name, nearest)
	}
	return Tool{}, refuseInvalid(fmt.Sprintf("the scope %.64q in the annotation %q", name, toolAnnotation), why)
}

// supervision says which allowed calls the monitor must hear of first.
func (pl *planner) supervision() syscalls.Supervision {
	task := pl.task
	budgets := pl.limits.Budgets
	scopesWrites := slices.ContainsFunc(task.Tools, func(t Tool) bool { return t.Writable != nil })
	supervision := syscalls.Supervision{
		Forks:           budgets.Processes > 0 || task.IsOneProgram,
		Sockets:         task.IsOneProgram,
		Allocations:     budgets.DiskWrite > 0,
		Opens:           task.IsRecorded || task.Filesystem.IsRestricted() || scopesWrites,
		Changes:         task.IsRecorded || task.Filesystem.KillsOnWrite,
		Folders:         task.Filesystem.IsRestricted(),
		Binds:           task.IsRecorded,
		NoProgramMemory: task.HasAllowlist(),
	}
	// The monitor tells the runtime's calls from the workload's only if it meets the process before its exec.
	supervision.Execs = supervision != syscalls.Supervision{} || budgets.ExecMS > 0 || task.Syscalls != nil ||
		pl.profile.Permit.NewPrivileges
	return supervision
}

// checkOutput refuses the ways around a relay.
func (pl *planner) checkOutput(process specs.Process, inherited []Descriptor) error {
	if !(Terms{Limits: pl.limits, Task: pl.task}).HasRelay() {
		return nil
	}
	const why = "the profile limits or filters output, which it can do only for stdout and stderr as pipes"
	if process.Terminal {
		p := pl.profile
		fix := advise("leave it out; %s works", p.spell(stdinOption))
		return Refuse(codes.Terminal, fmt.Sprintf("a terminal (%s)", p.spell(terminalOption)), why, fix)
	}
	if further, ok := first(inherited, func(d Descriptor) bool { return d.Number > 2 }); ok {
		return Refuse(codes.Descriptor, fmt.Sprint("the further descriptor ", further.Number), why, nil)
	}
	return nil
}
