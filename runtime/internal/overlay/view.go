package overlay

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"math"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	viewType   = "fuse.hardened"
	fuseDevice = "/dev/fuse"
)

// cover mounts a view of a folder. It does not wait for the view's process, since the kernel holds calls until then.
func (v *View) cover(mountPoint string, folder *os.File) error {
	// os.OpenFile would make it non-blocking.
	fd, err := unix.Open(fuseDevice, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if errno, isFailed := errors.AsType[unix.Errno](err); isFailed {
		// Not the system's words: Docker would take them to be about the container's own program.
		return fmt.Errorf("on this kernel an id-mapped root needs FUSE, and %s cannot be opened (%s)",
			fuseDevice, unix.ErrnoName(errno))
	}
	device := os.NewFile(uintptr(fd), fuseDevice)
	defer device.Close()
	options := fmt.Sprintf("fd=%d,rootmode=%o,user_id=0,group_id=0,allow_other,default_permissions", fd, unix.S_IFDIR)
	if err := unix.Mount("hardened", mountPoint, viewType, unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return &os.PathError{Op: "mount a view at", Path: mountPoint, Err: err}
	}
	if err := v.start(device, folder); err != nil {
		return fmt.Errorf("start %s for the view of the root: %w", v.Program, err)
	}
	return nil
}

// uncover lets a copy that is under way finish. The view's process ends with the last use of its mount.
func (e *engineMount) uncover() error {
	for range e.covers {
		if err := unix.Unmount(e.Mountpoint, unix.MNT_DETACH); err != nil {
			return &os.PathError{Op: "unmount the view at", Path: e.Mountpoint, Err: err}
		}
	}
	return nil
}

// start gives the process a user namespace of its own, in which the container's root has no capability.
func (v *View) start(device, folder *os.File) error {
	// It is run by descriptor, since its user may have no way to its folder.
	const programFD = monitorapi.ViewRootFD + 1
	program, err := os.Open(v.Program)
	if err != nil {
		return err
	}
	defer program.Close()
	process := &exec.Cmd{
		Path: fmt.Sprint("/proc/self/fd/", programFD),
		Args: []string{layout.MonitorProgram, monitorapi.ViewCommand},
		Dir:  "/",
		// Without TZ, it would read the container's /etc/localtime.
		Env:        []string{"GOMAXPROCS=1", "TZ=UTC"},
		ExtraFiles: []*os.File{device, folder, program},
		SysProcAttr: &syscall.SysProcAttr{
			Setsid:                     true,
			Cloneflags:                 unix.CLONE_NEWUSER,
			UidMappings:                v.UIDs,
			GidMappings:                v.GIDs,
			GidMappingsEnableSetgroups: true,
			Credential:                 &syscall.Credential{},
		},
	}
	if log, err := os.OpenFile(layout.MonitorLog, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		defer log.Close()
		process.Stderr = log
	}
	// It outlives us. If it held one of the engine's pipes, the engine would wait for ever.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return os.NewSyscallError("close_range", err)
	}
	if err := process.Start(); err != nil {
		return err
	}
	go func() { _ = process.Wait() }()
	return nil
}
