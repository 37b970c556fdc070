package idmap

import (
	"errors"
	"hardened/runtime/internal/overlay"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// mapRoot maps the engine's own mount if the kernel can. Linux 6.1 and 6.12 can map only an overlay's layers.
func (u *Users) mapRoot() (*os.File, error) {
	root := overlay.Root{Path: u.Plan.Spec.Root.Path, Owner: u.Holder}
	mount, err := u.mappedCopy(root.Path, unix.AT_RECURSIVE)
	if !errors.Is(err, errUnmappable) {
		return mount, err
	}
	mount, err = root.Remount(u.files.file, u.view())
	switch {
	case errors.Is(err, overlay.ErrNotOverlay):
		return nil, u.refuseFilesystem("the image", root.Path)
	case err != nil:
		return nil, u.Plan.Profile.RefusePrivateUsers("the image", err.Error(), "")
	}
	return mount, nil
}

func (u *Users) view() *overlay.View {
	if u.ViewProgram == "" {
		return nil
	}
	var ids []syscall.SysProcIDMap
	for _, line := range u.files.mappings {
		ids = append(ids, syscall.SysProcIDMap{
			ContainerID: int(line.ID), HostID: int(line.ParentID), Size: int(line.Count),
		})
	}
	return &overlay.View{Program: u.ViewProgram, UIDs: ids, GIDs: ids}
}

// Restore undoes what [Users.Mounts] may have left on the host, for the root and the holder of a [Request].
func Restore(root, holder string) error { return overlay.Root{Path: root, Owner: holder}.Restore() }
