package runtime

import (
	"errors"
	"hardened/internal/kube"
	"hardened/internal/layout"
	"hardened/internal/paths"
	"hardened/runtime/internal/idmap"
	"hardened/runtime/internal/idrange"
	"io/fs"
	"os"

	"github.com/opencontainers/runc/libcontainer"
)

// ranges are the node's, whatever state folder an engine names.
var ranges = idrange.Table{Dir: layout.IDRanges, Etc: "/etc", IsLive: mayExist}

// mayExist counts a create that is under way, which leases its range before it makes its state folder.
func mayExist(stateDir string) bool { return isLocked(stateDir) || exists(stateDir) }

func exists(stateDir string) bool {
	_, err := os.Lstat(stateDir)
	return !errors.Is(err, fs.ErrNotExist)
}

// makeUsers leases a range of ids and makes a user namespace of it, if the plan asks for one.
func (c *creation) makeUsers() (err error) {
	if !c.plan.HasPrivateUsers {
		return nil
	}
	if exists(c.stateDir()) { // its lease must not be taken for ours
		return libcontainer.ErrExist
	}
	request := idmap.Request{Plan: c.plan, Ranges: ranges, Holder: c.stateDir()}
	if kube.EngineOf(c.runtime.root(), c.identity.ID, c.spec) == kube.CRIO { // it makes a pod's namespaces itself
		if pod, _ := kube.PodOf(c.spec.Annotations); pod.UID != "" {
			request.Pod = pod.Namespace + "/" + pod.UID
		}
	}
	if !paths.IsAtOrBelow(c.plan.Spec.Root.Path, c.options.Bundle) { // containerd mounts one there, and leaves it alone
		request.ViewProgram = monitorProgram()
	}
	c.rollback.Push(func() { _ = ranges.Release(request.Holder) })
	c.users, err = idmap.Open(request)
	return err
}

// mapMounts comes after whatever we write in the image from outside, and after the state that its undoing needs.
func (c *creation) mapMounts() (err error) {
	if c.users != nil {
		c.rollback.Push(func() { _ = idmap.Restore(c.plan.Spec.Root.Path, c.stateDir()) })
		c.spawnOptions.mappedMounts, err = c.users.Mounts()
	}
	return err
}

func (c *creation) setSysctls() error {
	if c.users == nil {
		return nil
	}
	return c.users.SetSysctls(c.first.pid)
}

// releaseUsers is for a container whose processes have ended. One whose state is lost may have had a range too.
func (c *Container) releaseUsers() error {
	switch {
	case c.saved == nil:
		return ranges.Release(c.dir)
	case c.saved.MappedRoot == "":
		return nil
	}
	return errors.Join(idmap.Restore(c.saved.MappedRoot, c.dir), ranges.Release(c.dir))
}
