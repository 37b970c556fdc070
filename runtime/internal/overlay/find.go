package overlay

import (
	"hardened/runtime/internal/mountns"
	"slices"

	"github.com/moby/sys/mountinfo"
)

// engineMount is the overlay that an engine has mounted.
type engineMount struct {
	*mountinfo.Info
	options
	// covers are its view and the mounts on top of that. Docker adds one if it finds no overlay after its own restart.
	covers []*mountinfo.Info
	// inside are the mounts on its files.
	inside []*mountinfo.Info
}

// find asks nothing of a view, whose process may have died.
func (r Root) find() (*engineMount, error) {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, err
	}
	top, isMountPoint, err := mountns.MountOf(r.Path, mounts)
	if err != nil {
		return nil, err
	}
	if !isMountPoint {
		return nil, ErrNotOverlay
	}
	var stack []*mountinfo.Info
	for m := top; m != nil && m.Mountpoint == top.Mountpoint && !slices.Contains(stack, m); {
		stack = append(stack, m)
		m = mountns.ByID(mounts, m.Parent)
	}
	depth := 1 + slices.IndexFunc(stack, func(m *mountinfo.Info) bool { return m.FSType == viewType })
	if depth == len(stack) || stack[depth].FSType != "overlay" || stack[depth].Root != "/" {
		return nil, ErrNotOverlay
	}
	engine := &engineMount{Info: stack[depth], covers: stack[:depth]}
	engine.options = parseOptions(engine.Info)
	engine.inside = slices.DeleteFunc(mounts, func(m *mountinfo.Info) bool {
		return m.Parent != engine.ID || m.Mountpoint == engine.Mountpoint
	})
	return engine, nil
}
