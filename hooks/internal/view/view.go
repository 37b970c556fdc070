// Package view serves a container's root to its engine through FUSE. The package runtime/internal/overlay says why.
//
// The process is root of a user namespace with the mappings of the container's mounts. So it sees the owners that are
// on the disk, and is not the node's root. Its root folder is the container's, so no link leads anywhere else.
package view

import (
	"fmt"
	"hardened/hooks/internal/jail"
	"hardened/internal/node/monitorapi"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// Run is the view's process. It ends when the view is mounted nowhere.
func Run() error {
	var top unix.Stat_t
	if err := unix.Fstat(monitorapi.ViewRootFD, &top); err != nil {
		return fmt.Errorf("the view is for the runtime's own use: %w", err)
	}
	// With no timeouts the kernel keeps no entry or attribute, any of which the container may change.
	options := &fs.Options{
		NullPermissions: true,
		RootStableAttr:  &fs.StableAttr{Ino: top.Ino},
		MountOptions: fuse.MountOptions{
			DisableSplice:        true,
			DisableReadDirPlus:   true,
			DisabledCapabilities: fuse.CAP_PASSTHROUGH,
		},
	}
	root := node{&fs.LoopbackNode{RootData: &fs.LoopbackRoot{Path: "/", Dev: top.Dev}}}
	// This reads /proc, so it comes before the root is the container's.
	device := fmt.Sprint("/dev/fd/", monitorapi.ViewDeviceFD)
	server, err := fuse.NewServer(fs.NewNodeFS(&root, options), device, &options.MountOptions)
	if err != nil {
		return fmt.Errorf("connect a view: %w", err)
	}
	unix.Umask(0) // the kernel has applied the caller's
	// Without statx, go-fuse knows a file by its inode number alone. With it, a copy-up would make a folder another
	// one, since its time of birth changes, and the kernel would detach the volumes that the engine has mounted there.
	if err := jail.EnterFolder(monitorapi.ViewRootFD); err != nil {
		return fmt.Errorf("confine a view: %w", err)
	}
	server.Serve()
	return nil
}
