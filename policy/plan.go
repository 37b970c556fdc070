package policy

import (
	"errors"
	"fmt"
	"hardened/internal/codes"
	"hardened/internal/syscalls"
	"hardened/policy/internal/tomltree"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Plan is a container as it will run.
type Plan struct {
	Terms
	// Spec is the request with the floor applied. Its seccomp section is the late filter,
	// which lacks only a listener. It shares unchanged parts with the request.
	Spec *specs.Spec
	// EarlyFilter must be installed before the container is built. Spec alone is not the floor.
	EarlyFilter *specs.LinuxSeccomp
	// GuestFilter is the workload's under gVisor, and otherwise nil. The other two then confine gVisor.
	GuestFilter *specs.LinuxSeccomp
	Egress      Egress
	Changes     []Change
	// WritableInImage are the paths that the runtime must make in the root, if they are missing.
	WritableInImage []string
	// DevicesAfterHooks is nil unless the request has hooks that could add a device. The runtime
	// must then keep the container to these. A negative minor number stands for any.
	DevicesAfterHooks []specs.LinuxDevice
	// HasPrivateUsers means that Spec has a user namespace with no ids. The runtime must give it some that nobody else
	// has, and id-map the root and the volumes.
	HasPrivateUsers bool
	// Volumes are the destinations of the binds that hold a user's files. The others show the engine's or the kernel's.
	Volumes []string
	// ChosenKeys are files to which the runtime must see that no link leads.
	ChosenKeys []ChosenKey
}

// Terms are the part of a plan that governs the container for the rest of its life.
type Terms struct {
	Profile *Profile `json:"profile"`
	// Limits are the caps in force.
	Limits Limits `json:"limits"`
	// Resources are the cgroup settings that enforce them, with those that the request added.
	Resources *specs.LinuxResources `json:"resources"`
	Variables []Variable            `json:"variables,omitempty"`
	Task      Task                  `json:"task,omitzero"`
	// AskedQuota and AskedSwap are the request's own CPU quota, and its own limit on memory and swap together,
	// or zero. They stay when an update changes only the period or the memory. What was granted unasked follows those.
	AskedQuota int64 `json:"asked_quota,omitempty"`
	AskedSwap  int64 `json:"asked_swap,omitempty"`
	// FollowsCPUSet means that the CPU cap came from the request's cpuset, and changes with it while no quota is asked.
	FollowsCPUSet bool `json:"follows_cpuset,omitempty"`
}

// planner carries one decision.
type planner struct {
	profile   *Profile
	node      Node
	limits    Limits // what applies unless the request says otherwise, and then what was granted
	changes   []Change
	variables []Variable
	task      Task
	// isCappedFromAbove means that a cgroup above the container holds it to its CPU limit.
	isCappedFromAbove bool
	hasCPUAnnotation  bool
	// lacksBindService says why CAP_NET_BIND_SERVICE would have no effect, in a network that is not the host's.
	lacksBindService string
}

// changed notes a change to a field of the request. The result may be added to, until the next change.
func (pl *planner) changed(field, reason, format string, args ...any) *Change {
	pl.changes = append(pl.changes, Change{Field: field, What: fmt.Sprintf(format, args...), Reason: reason})
	return &pl.changes[len(pl.changes)-1]
}

// undoneBy gives a change the fix that would undo it.
func (c *Change) undoneBy(fix *Fix) {
	c.Fix = fix.Value()
	c.Reason = join("; ", c.Reason, fix.String())
}

// Plan applies the profile to a request. What engines send unasked is trimmed. What a person
// asked for and may not have is refused, and the error is then a [Refusal]. The request is not modified.
func (p *Profile) Plan(request Request, node Node) (*Plan, error) {
	plan, err := p.plan(request, node)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		p.addFurtherFixes(refusal, request, node)
	}
	return plan, err
}

func (p *Profile) plan(request Request, node Node) (*Plan, error) {
	if request.Spec == nil || request.Spec.Process == nil || request.Spec.Root == nil || request.Spec.Linux == nil {
		return nil, refuseInvalid("an incomplete request", "it needs process, root and linux sections")
	}
	spec := *request.Spec
	spec.Root = new(*spec.Root)
	spec.Linux = new(*spec.Linux)
	p = new(*p) // the steps add to its origin
	plan := &Plan{Terms: Terms{Profile: p}, Spec: &spec}
	pl := &planner{profile: p, node: node, limits: p.Limits}
	for _, step := range []func(*Plan, *Request) error{
		pl.refusePrivileged,
		pl.readAnnotations,
		pl.planEgress,
		pl.planKeys,
		pl.planTask,
		pl.planNamespaces,
		pl.planUsers,
		pl.planBuildStep,
		pl.planMounts,
		pl.planFilesystem,
		pl.planVariables,
		pl.planTrust,
		pl.planFirstProcess,
		pl.planMasks,
		pl.planResources,
		pl.planDevices,
		pl.planHooks,
		pl.planIsolation,
		pl.planSyscalls,
	} {
		if err := step(plan, &request); err != nil {
			return nil, err
		}
	}
	plan.Limits = pl.limits
	plan.Resources = spec.Linux.Resources
	plan.Variables = pl.variables
	plan.Changes = pl.changes
	plan.Task = pl.task
	return plan, nil
}

// refusePrivileged comes first, so that --privileged is refused by its name and not by one of its parts.
func (pl *planner) refusePrivileged(plan *Plan, _ *Request) error {
	if hasEveryCapability(plan.Spec.Process) {
		return pl.profile.refusePrivileged("container")
	}
	return nil
}

func (p *Profile) refusePrivileged(noun string) error {
	what := fmt.Sprintf("a privileged %s (%s, or every capability)", noun, p.spell(privilegedOption))
	return refuseAlways(codes.Privileged, what, "it would be root on the host")
}

const systemdPrefix = "org.systemd.property."

// stopProperties say only how and when systemd stops and forgets a container's scope.
// Podman and CRI-O send them unasked.
var stopProperties = []string{
	"KillSignal", "TimeoutStopUSec", "TimeoutStopSec", "CollectMode", "DefaultDependencies", "After",
}

func (pl *planner) readAnnotations(plan *Plan, _ *Request) error {
	for _, name := range sortedKeys(plan.Spec.Annotations) {
		value := strings.TrimSpace(plan.Spec.Annotations[name])
		what := fmt.Sprintf("the annotation %.80q", name)
		switch key, isLimit := strings.CutPrefix(name, limitAnnotationPrefix); {
		case isLimit:
			if err := pl.readLimitAnnotation(what, key, value); err != nil {
				return err
			}
		case strings.HasPrefix(name, systemdPrefix) && !slices.Contains(stopProperties, name[len(systemdPrefix):]):
			return refuseAlways(codes.Uncapped, what, "a systemd property can lift the limits")
		case name == profileAnnotation:
			if value != "" && !strings.EqualFold(value, pl.profile.Name) {
				pl.changed(inOther, "the runtime's name pins the profile "+pl.profile.Name, "ignored %s", what)
			}
		case name == allowAnnotation, name == toolAnnotation, name == keyAnnotation: // read by their own steps
		case strings.HasPrefix(strings.ToLower(name), "hardened."):
			// Ignoring a misspelt one could leave the container with less confinement than was meant.
			nearest := tomltree.Nearest(name, knownAnnotations())
			return refuseInvalid(what, fmt.Sprintf("there is no such annotation; the nearest is %q", nearest))
		}
	}
	return nil
}

func knownAnnotations() []string {
	names := []string{profileAnnotation, allowAnnotation, toolAnnotation, keyAnnotation}
	for _, l := range allLimits {
		names = append(names, limitAnnotationPrefix+l.key)
	}
	return names
}

func (pl *planner) readLimitAnnotation(what, key, text string) error {
	var keys []string
	for _, l := range allLimits {
		keys = append(keys, l.key)
		if !strings.EqualFold(l.key, key) {
			continue
		}
		value, err := l.parse(text, pl.node)
		if err != nil {
			return refuseInvalid(what, err.Error())
		}
		*l.in(&pl.limits) = value
		pl.profile.noteAsked("limits." + l.key)
		pl.hasCPUAnnotation = pl.hasCPUAnnotation || l.key == cpuLimit.key
		return pl.profile.checkCeiling(l, value)
	}
	return refuseInvalid(what, fmt.Sprintf("there is no such limit; the nearest is %q", tomltree.Nearest(key, keys)))
}

func (pl *planner) planSyscalls(plan *Plan, _ *Request) error {
	own := plan.Spec.Linux.Seccomp
	filters, err := pl.buildFilters(plan)
	if err != nil {
		return refuseInvalid("the request's seccomp filter", err.Error())
	}
	if err := syscalls.CheckInit(filters.Late, plan.Spec.Process.NoNewPrivileges); err != nil {
		return Refuse(codes.Invalid, "the request's seccomp filter", err.Error(), advise("allow the call there"))
	}
	pl.profile.Origin.Filtered = syscalls.AlsoDenied(syscalls.Arch(pl.node.Arch), own)
	runsMore := pl.task.HasAllowlist() || len(valueOf(plan.Spec.Hooks).StartContainer) > 0 ||
		pl.profile.Permit.NewPrivileges // an exec may lack no_new_privs where the first process has it
	if syscalls.KillWholeInit(filters.Late, runsMore) {
		pl.changed(inSyscalls, "the runtime makes them too, and would be left half dead",
			"made SCMP_ACT_KILL end the whole process for some calls")
	}
	plan.EarlyFilter = filters.Early
	plan.Spec.Linux.Seccomp = filters.Late
	if own == nil {
		pl.changed(inSyscalls, "the request has none", "added the system call filter")
	} else {
		pl.changed(inSyscalls, "a request's filter can only tighten the floor",
			"intersected the request's system call filter with the floor's")
	}
	return nil
}
