package policy

import (
	"cmp"
	"fmt"
	"hardened/internal/codes"
	"hardened/internal/paths"
	"path"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

var (
	temporaryFolders = []string{"/tmp", "/var/tmp", "/dev/shm"}
	// engineFiles are the mounts that engines add, and that are no volumes.
	engineFiles = []string{
		"/etc/hosts", "/etc/resolv.conf", "/etc/hostname", "/dev/termination-log",
		"/sbin/docker-init", "/usr/sbin/docker-init", "/run/podman-init", "/run/.containerenv",
	}
)

func destinationOf(mount specs.Mount) string { return path.Join("/", mount.Destination) }

// isVolume leaves out the shared memory that engines bind for a pod.
func isVolume(mount specs.Mount) bool { return IsBind(mount) && destinationOf(mount) != "/dev/shm" }

// PathsInImage are those that the caller resolves for [Request.InImage].
func (p *Profile) PathsInImage() []string {
	return slices.Concat(temporaryFolders, p.Filesystem.Writable)
}

// planFilesystem comes after the decision on the request's own mounts.
func (pl *planner) planFilesystem(plan *Plan, request *Request) error {
	files := pl.task.Filesystem
	if files.Mode == FilesystemBlocked {
		if err := pl.refuseVolumes(plan, request); err != nil {
			return err
		}
	}
	if files.Mode != FilesystemReadOnly && (files.IsRestricted() || pl.limits.Scratch > 0) {
		pl.chooseScratch(plan, request)
	}
	if files.IsRestricted() {
		pl.noteMounts(plan.Spec)
		inImage, err := pl.keepWritable(plan, request)
		if err != nil {
			return err
		}
		for i, mount := range plan.Spec.Mounts {
			// Nothing can be stored in these two, and programs need to write there.
			staysWritable := !IsBind(mount) && (mount.Type == "proc" || mount.Type == "devpts")
			if !staysWritable && !files.Lists(destinationOf(mount)) {
				plan.Spec.Mounts[i] = readOnly(mount)
			}
			if !IsBind(mount) && mount.Type == "cgroup" { // under cgroup v1 it is a tmpfs with the controllers in it
				pl.task.Sealed = append(pl.task.Sealed, destinationOf(mount))
			}
		}
		plan.Spec.Mounts = append(inImage, plan.Spec.Mounts...)
		plan.Spec.Root.Readonly = true
		why := fmt.Sprintf("filesystem.mode is %q", files.Mode)
		pl.changed(inMounts, why, "made the image and the volumes read-only")
	}
	pl.mountScratch(plan)
	return nil
}

// noteMounts keeps how the request had its mounts, since no fix in the config makes a read-only one writable.
func (pl *planner) noteMounts(spec *specs.Spec) {
	isWritable := map[string]bool{"/": !spec.Root.Readonly}
	for _, mount := range spec.Mounts {
		isWritable[destinationOf(mount)] = !isReadOnly(mount)
	}
	pl.profile.Origin.Mounts = isWritable
}

func readOnly(mount specs.Mount) specs.Mount {
	mount.Options = append(missingFrom([]string{"rw", "rrw", "ro", "rro"}, mount.Options), "ro")
	if IsBind(mount) {
		// A mount that the host makes below it later would arrive writable.
		mount.Options = append(mount.Options, "rro", "rprivate")
	}
	return mount
}

func (pl *planner) refuseVolumes(plan *Plan, request *Request) error {
	isFolder := map[string]bool{}
	for _, source := range request.Paths {
		isFolder[source.Resolved] = source.IsFolder
	}
	for _, mount := range plan.Spec.Mounts {
		destination := destinationOf(mount)
		if isVolume(mount) && (isFolder[mount.Source] || !slices.Contains(engineFiles, destination)) {
			fix := pl.profile.modeFix(FilesystemTempOnly)
			return Refuse(codes.Volume, "a volume at "+destination, `filesystem.mode is "blocked"`, fix)
		}
	}
	return nil
}

// chooseScratch takes the temporary folders that no volume has, and drops what else was mounted there.
func (pl *planner) chooseScratch(plan *Plan, request *Request) {
	spec := plan.Spec
	for _, folder := range temporaryFolders {
		holdsIt := func(m specs.Mount) bool { return isVolume(m) && paths.IsAtOrBelow(folder, destinationOf(m)) }
		if pl.task.Filesystem.Lists(folder) || slices.ContainsFunc(spec.Mounts, holdsIt) {
			continue
		}
		// Some images make one a link to another. Whatever they have in /dev is covered.
		target := request.InImage[folder]
		leadsTo := func(other string) bool { return other != folder && paths.IsAtOrBelow(target, other) }
		if folder != "/dev/shm" && slices.ContainsFunc(temporaryFolders, leadsTo) {
			continue
		}
		// The first gets its filesystem before the mounts below it. Any other would cover them.
		isBelow := func(m specs.Mount) bool { return paths.IsAtOrBelow(path.Dir(destinationOf(m)), folder) }
		if len(pl.task.Scratch) > 0 && slices.ContainsFunc(spec.Mounts, isBelow) {
			continue
		}
		pl.task.Scratch = append(pl.task.Scratch, folder)
		spec.Mounts = slices.DeleteFunc(spec.Mounts, func(m specs.Mount) bool { return destinationOf(m) == folder })
	}
}

func tmpfs(folder string, options ...string) specs.Mount {
	return specs.Mount{Type: "tmpfs", Source: "tmpfs", Destination: folder, Options: options}
}

func (pl *planner) mountScratch(plan *Plan) {
	size := cmp.Or(pl.limits.Scratch, pl.limits.Memory)
	for i, folder := range pl.task.Scratch {
		options := []string{"nosuid", "nodev", "mode=1777", "tmpcopyup", fmt.Sprint("size=", size)}
		if i > 0 {
			options = []string{"ro", "size=4096"} // only so that the folder exists
		}
		isInIt := func(m specs.Mount) bool { return paths.IsAtOrBelow(destinationOf(m), folder) }
		at := slices.IndexFunc(plan.Spec.Mounts, isInIt)
		if at < 0 {
			at = len(plan.Spec.Mounts)
		}
		plan.Spec.Mounts = slices.Insert(plan.Spec.Mounts, at, tmpfs(folder, options...))
	}
	if len(pl.task.Scratch) > 0 {
		pl.changed(inMounts, "limits.scratch bounds them together",
			"put %s of memory at %v", memoryLimit.unit.Format(size), pl.task.Scratch)
	}
}

// keepWritable returns a mount for each writable path that is in the image, and so would turn read-only with it.
func (pl *planner) keepWritable(plan *Plan, request *Request) (mounts []specs.Mount, err error) {
	files := pl.task.Filesystem
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(files.Writable))) {
		holder := ""
		for _, mount := range plan.Spec.Mounts {
			if destination := destinationOf(mount); paths.IsAtOrBelow(folder, destination) {
				holder = destination
			}
		}
		inImage, isKnown := request.InImage[folder]
		switch {
		case holder != "" && !files.Lists(holder):
			why := fmt.Sprintf("only %s in it may be writable, and that needs a mount of its own", folder)
			return nil, Refuse(codes.Volume, "a mount at "+holder, why, pl.profile.writeFix("", holder))
		case holder != "", plan.Spec.Root.Readonly, files.Lists(path.Dir(folder)):
		case Filesystem{Writable: pl.task.Scratch}.Lists(folder):
		case !isKnown || inImage != folder:
			// An image must not be able to choose what is writable.
			const why = "in this image it is, or goes through, a link; list the path that it leads to"
			return nil, Refuse(codes.Volume, "the writable path "+folder, why, nil)
		default:
			plan.WritableInImage = append(plan.WritableInImage, folder)
			mounts = append(mounts, specs.Mount{
				Type: "bind", Source: path.Join(plan.Spec.Root.Path, folder), Destination: folder,
				Options: []string{"bind"},
			})
		}
	}
	return mounts, nil
}
