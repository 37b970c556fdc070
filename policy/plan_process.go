package policy

import (
	"fmt"
	"hardened/internal/codes"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const (
	openFilesRlimit = "RLIMIT_NOFILE"
	realTimeRlimit  = "RLIMIT_RTPRIO"
	// engineOpenFiles, or more, is what engines send when nobody has asked.
	engineOpenFiles = 1 << 20
	// leastOOMScore still lets the kernel kill a process at the memory cap. -1000 would not.
	leastOOMScore = -999
)

// Exec applies the terms to a further process. The error is a [Refusal]. The process is not modified.
func (t Terms) Exec(process *specs.Process, inherited []Descriptor, node Node) (*specs.Process, []Change, error) {
	if hasEveryCapability(process) {
		return nil, nil, t.Profile.refusePrivileged("exec")
	}
	pl := &planner{profile: t.Profile, node: node, limits: t.Limits, variables: t.Variables, task: t.Task}
	planned, err := pl.planProcess(*process, inherited)
	if err != nil {
		return nil, nil, forRunning(err)
	}
	return planned, pl.changes, nil
}

func (pl *planner) planFirstProcess(plan *Plan, request *Request) (err error) {
	for _, name := range valueOf(plan.Spec.Process.Capabilities).Effective {
		if slices.Contains(dangerousCapabilities, name) {
			pl.profile.noteAsked(name)
		}
	}
	plan.Spec.Process, err = pl.planProcess(*plan.Spec.Process, request.Descriptors)
	return err
}

func (pl *planner) planProcess(process specs.Process, inherited []Descriptor) (_ *specs.Process, err error) {
	for _, d := range inherited {
		switch {
		case d.IsNetworkSocket:
			return nil, refuseAlways(codes.Descriptor, fmt.Sprintf("a network socket as descriptor %d", d.Number),
				"a socket made outside the container is not under its egress filter")
		case d.IsDirectory:
			return nil, refuseAlways(codes.Descriptor, fmt.Sprintf("a folder as descriptor %d", d.Number),
				"it leads out of the container's root")
		}
	}
	if err := pl.checkOutput(process, inherited); err != nil {
		return nil, err
	}
	if err := pl.planProcessIsolation(&process, inherited); err != nil {
		return nil, err
	}
	ordinary := []specs.LinuxSchedulerPolicy{specs.SchedOther, specs.SchedBatch, specs.SchedIdle}
	if s := process.Scheduler; s != nil && !slices.Contains(ordinary, s.Policy) {
		return nil, refuseAlways(codes.Uncapped, "the scheduling policy "+string(s.Policy), whyNoRealTime)
	}
	if io := process.IOPriority; io != nil && io.Class == specs.IOPRIO_CLASS_RT {
		return nil, refuseAlways(codes.Uncapped, "the real-time I/O class",
			"it can starve the node's other users of the disk")
	}
	if process.Capabilities, err = pl.planCapabilities(process.Capabilities); err != nil {
		return nil, err
	}
	if process.Env, err = pl.planEnvironment(process.Env); err != nil {
		return nil, err
	}
	if process.Rlimits, err = pl.planRlimits(process.Rlimits); err != nil {
		return nil, err
	}
	if !process.NoNewPrivileges && !pl.profile.Permit.NewPrivileges {
		process.NoNewPrivileges = true
		const why = "no program may gain privileges; sudo needs permit.new_privileges"
		pl.changed(inPrivileges, why, "set no_new_privs")
	}
	process.OOMScoreAdj = pl.planOOMScore(process.OOMScoreAdj)
	return &process, nil
}

func (pl *planner) planOOMScore(asked *int) *int {
	least := max(pl.node.MinOOMScore, leastOOMScore)
	if asked == nil || *asked >= least {
		return asked
	}
	const why = "the kernel must be able to enforce the memory limit"
	change := pl.changed(inLimits, why, "raised oom_score_adj from %d to %d", *asked, least)
	if least > leastOOMScore {
		change.Reason = "the runtime lacks CAP_SYS_RESOURCE"
		change.Shortfall = true
	}
	return &least
}

const whyNoRealTime = "real-time scheduling ignores the CPU limit"

func (pl *planner) planRlimits(asked []specs.POSIXRlimit) ([]specs.POSIXRlimit, error) {
	var (
		granted []specs.POSIXRlimit
		files   *specs.POSIXRlimit
	)
	for _, rlimit := range asked {
		switch {
		case rlimit.Type == openFilesRlimit:
			files = &rlimit
		case rlimit.Type != realTimeRlimit:
			granted = append(granted, rlimit)
		case rlimit.Hard > 0:
			return nil, refuseAlways(codes.Uncapped, "a real-time priority limit (the ulimit rtprio)", whyNoRealTime)
		}
	}

	limit := uint64(pl.limits.OpenFiles)
	switch {
	case files == nil:
		files = &specs.POSIXRlimit{Type: openFilesRlimit, Soft: limit, Hard: limit}
		pl.changed(inLimits, "the request sets no limit", "limited open_files to %d", limit)
	case files.Hard >= engineOpenFiles && files.Hard > limit:
		pl.changed(inLimits, "engines ask for that many unasked", "lowered open_files from %d to %d", files.Hard, limit)
		files.Hard = limit
	default:
		if err := pl.profile.checkCeiling(fileLimit, int64(files.Hard)); err != nil {
			return nil, err
		}
	}
	if most := uint64(pl.node.MaxOpenFiles); files.Hard > most {
		const why = "the runtime cannot set a higher limit on this node"
		pl.changed(inLimits, why, "lowered open_files from %d to %d", files.Hard, most).Shortfall = true
		files.Hard = most
	}
	files.Soft = min(files.Soft, files.Hard)
	pl.limits.OpenFiles = int64(files.Hard)
	// Left unset, the real-time limit would be the engine's.
	return append(granted, *files, specs.POSIXRlimit{Type: realTimeRlimit}), nil
}
