package policy

import (
	"fmt"
	"hardened/internal/codes"
	"hardened/internal/paths"
	"path"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// maxMounts bounds the inspection of a request.
const maxMounts = 4096

// IsBind reports whether a mount shows the container a path of the host.
func IsBind(mount specs.Mount) bool {
	return mount.Type == "bind" || slices.Contains(mount.Options, "bind") || slices.Contains(mount.Options, "rbind")
}

func hasProc(spec *specs.Spec) bool {
	return slices.ContainsFunc(spec.Mounts, func(m specs.Mount) bool { return m.Type == "proc" && !IsBind(m) })
}

// isReadOnly goes by the last word, as mount(8) does.
func isReadOnly(mount specs.Mount) bool {
	readOnly := false
	for _, option := range mount.Options {
		if option == "ro" || option == "rw" {
			readOnly = option == "ro"
		}
	}
	// libcontainer applies "rro" to bind mounts alone.
	readOnly = readOnly || IsBind(mount) && slices.Contains(mount.Options, "rro")
	return readOnly && !slices.Contains(mount.Options, "rrw")
}

func (pl *planner) planMounts(plan *Plan, request *Request) error {
	if len(plan.Spec.Mounts) > maxMounts {
		return refuseInvalid(fmt.Sprintf("%d mounts", len(plan.Spec.Mounts)), fmt.Sprintf("the most is %d", maxMounts))
	}
	root := specs.Mount{Type: "bind", Source: plan.Spec.Root.Path, Destination: "/"}
	if plan.Spec.Root.Readonly {
		root.Options = []string{"ro"}
	}
	if err := pl.planBind(&root, request); err != nil {
		return err
	}
	plan.Spec.Root.Path = root.Source

	plan.Spec.Mounts = slices.Clone(plan.Spec.Mounts)
	for i := range plan.Spec.Mounts {
		var err error
		switch mount := &plan.Spec.Mounts[i]; {
		case slices.Contains(mount.Options, "remount"):
			const why = "it could undo what protects an earlier mount"
			err = refuseAlways(codes.Mount, "a remount of "+mount.Destination, why)
		case IsBind(*mount):
			if holdsUsersFiles(*mount, request.Paths[mount.Source]) {
				plan.Volumes = append(plan.Volumes, mount.Destination)
			}
			err = pl.planBind(mount, request)
		case mount.Type == "overlay" && pl.profile.isBuild():
			err = pl.checkLayers(plan, *mount)
		default:
			err = checkFilesystem(*mount)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func holdsUsersFiles(mount specs.Mount, source HostPath) bool {
	isEngines := !source.IsFolder && slices.Contains(engineFiles, destinationOf(mount))
	return isVolume(mount) && !isEngines && source.KernelFS == "" && source.Device == nil
}

// checkFilesystem decides on a mount that makes a new filesystem.
func checkFilesystem(mount specs.Mount) error {
	what := fmt.Sprintf("a mount of type %q at %s", mount.Type, mount.Destination)
	switch destination := destinationOf(mount); {
	case mount.Type == "tmpfs", mount.Type == "devpts", mount.Type == "mqueue":
		return nil
	case mount.Type == "proc" && destination != "/proc", mount.Type == "sysfs" && destination != "/sys":
		return refuseAlways(codes.Mount, what, "the masks cover it only in its usual place")
	case mount.Type == "proc":
		return nil
	case mount.Type != "sysfs" && mount.Type != "cgroup" && mount.Type != "cgroup2":
		return refuseAlways(codes.Mount, what, "only the host's folders, tmpfs and the standard filesystems "+
			"can be mounted; mount it on the host, and bind that")
	case !isReadOnly(mount):
		// It is all that gives away a privileged pod's first container.
		const format = "a writable %s mount at %s, as a privileged container or pod has"
		what = fmt.Sprintf(format, mount.Type, mount.Destination)
		return refuseAlways(codes.Mount, what, "the container could lift its own limits or change the host's settings")
	}
	return nil
}

func (pl *planner) planBind(mount *specs.Mount, request *Request) error {
	source, ok := request.Paths[mount.Source]
	what := "a mount of " + mount.Source
	if !ok || !path.IsAbs(source.Resolved) {
		return refuseInvalid(what, "it is not known where that path leads")
	}
	if source.Resolved != path.Clean(mount.Source) {
		what += " (which is " + source.Resolved + ")"
	}
	whyNever := func(h HostPath) string { return whyNeverMounted(h, request) }
	if whyNever(source) != "" {
		return refuseAlways(codes.Mount, what, source.reason(whyNever))
	}
	readOnly := isReadOnly(*mount)
	if source.KernelFS != "" && !readOnly {
		why := fmt.Sprintf("it would let the container write to the host's %s filesystem", source.KernelFS)
		return Refuse(codes.Mount, what, why, advise("mount it read-only (%s)", pl.profile.spell(readOnlyOption)))
	}
	permitted := pl.profile.Permit.Mounts
	isPermitted := slices.Contains(permitted, path.Clean(mount.Source)) ||
		slices.ContainsFunc(permitted, func(folder string) bool { return paths.IsAtOrBelow(source.Resolved, folder) })
	whyPermit := func(h HostPath) string { return whyMountNeedsPermit(h, readOnly, request) }
	if whyPermit(source) != "" && !isPermitted {
		if pl.profile.isAgentSocket(source) {
			return pl.profile.refuseAgentSocket(source)
		}
		fix := pl.profile.edit(add("permit.mounts", permitted, source.Resolved))
		if _, err := parseMount(source.Resolved); err != nil {
			fix = never("its path cannot be written in permit.mounts")
		}
		if !readOnly && whyMountNeedsPermit(source, true, request) == "" {
			fix.Advice = fmt.Sprintf("or mount it read-only (%s)", pl.profile.spell(readOnlyOption))
		}
		return Refuse(codes.Mount, what, source.reason(whyPermit), fix)
	}

	// "ro" alone leaves the mounts below a folder writable.
	if readOnly && whyMountNeedsPermit(source, false, request) != "" && !slices.Contains(mount.Options, "rro") {
		mount.Options = append(slices.Clone(mount.Options), "rro")
		pl.changed(inMounts, "it is acceptable only if nothing in it can be written",
			"made the mounts below %s read-only too", mount.Destination)
	}
	if source.Resolved != path.Clean(mount.Source) {
		pl.changed(inMounts, "that is the path that was checked",
			"mounted %s in place of %s", source.Resolved, mount.Source)
	}
	mount.Source = source.Resolved
	return nil
}

func whyNeverMounted(source HostPath, request *Request) string {
	if _, ok := source.holding([]string{"/"}); ok {
		return "it is the host's root"
	}
	socket, ok := source.touching(slices.Concat(engineSockets, furtherSockets, request.EngineSockets))
	if !ok && source.IsSocket && slices.Contains(EngineSocketNames(), path.Base(source.Resolved)) {
		socket, ok = source.Resolved, true
	}
	if ok {
		return fmt.Sprintf("it exposes the engine's socket %s, which gives root on the host", socket)
	}
	if file, ok := source.touching(request.OwnFiles); ok {
		return fmt.Sprintf("it exposes %s, one of hardened's own files", file)
	}
	return ""
}

func whyMountNeedsPermit(source HostPath, readOnly bool, request *Request) string {
	if source.KernelFS != "" {
		return fmt.Sprintf("it exposes the host's %s filesystem", source.KernelFS)
	}
	if source.IsSocket {
		return "it is the socket of a service outside the container"
	}
	if store, ok := source.holding(sharedStores()); ok {
		return "it exposes all of " + store
	}
	if channel, ok := source.touching(hostChannels); ok {
		return "it reaches the host's processes through " + channel
	}
	secret, ok := source.touching(credentials)
	if !ok {
		secret, ok = source.touchingOutsideStores(slices.Concat(request.Credentials, source.credentialsAbove()))
	}
	if ok {
		return "it exposes the host's credentials in " + secret
	}
	if state, ok := source.touching(engineState()); ok {
		return "it exposes an engine's state in " + state
	}
	if folder, ok := source.touchingOutsideStores(controlFolders); ok {
		return "it exposes what controls the node or its cluster in " + folder
	}
	if folder, ok := source.touching(systemFolders); ok && !readOnly {
		return fmt.Sprintf("it would let the container change the host's %s, which a read-only mount would not", folder)
	}
	return ""
}
