package idmap

import (
	"errors"
	"fmt"
	"hardened/runtime/internal/mountns"
	"os"
	"path"
	"slices"
	"strconv"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

var deviceTypes = map[string]uint32{"c": unix.S_IFCHR, "u": unix.S_IFCHR, "b": unix.S_IFBLK, "p": unix.S_IFIFO}

// translateDevices binds nodes of our own making. In a user namespace libcontainer would bind the host's node of the
// same name, which may not exist, and which belongs to the host's root.
func (u *Users) translateDevices(spec *specs.Spec) {
	isPtmx := func(d specs.LinuxDevice) bool { return path.Clean(d.Path) == "/dev/ptmx" } // always devpts' own
	devices := slices.DeleteFunc(slices.Clone(spec.Linux.Devices), isPtmx)
	if len(devices) == 0 {
		return
	}
	folder := u.stage(func() (*os.File, error) { return u.makeNodes(devices) })
	for i, device := range devices {
		spec.Mounts = append(spec.Mounts, specs.Mount{
			Source: path.Join(folder, strconv.Itoa(i)), Destination: device.Path, Options: []string{"bind"},
		})
	}
	spec.Linux.Devices = nil
}

func (u *Users) makeNodes(devices []specs.LinuxDevice) (*os.File, error) {
	folder, err := mountns.New("tmpfs")
	if err != nil {
		return nil, err
	}
	for i, device := range devices {
		if err := u.makeNode(int(folder.Fd()), strconv.Itoa(i), device); err != nil {
			return nil, errors.Join(fmt.Errorf("make the device %s: %w", device.Path, err), folder.Close())
		}
	}
	return folder, nil
}

func (u *Users) makeNode(folder int, name string, device specs.LinuxDevice) error {
	owner := func(id *uint32) int {
		root, _ := u.namespace.mappings.onNode(0)
		if id == nil {
			return int(root)
		}
		if onNode, isMapped := u.namespace.mappings.onNode(*id); isMapped {
			return int(onNode)
		}
		return int(root)
	}
	mode := uint32(0o666)
	if device.FileMode != nil {
		mode = uint32(device.FileMode.Perm())
	}
	number := unix.Mkdev(uint32(device.Major), uint32(device.Minor))
	return errors.Join(
		unix.Mknodat(folder, name, deviceTypes[device.Type], int(number)),
		unix.Fchownat(folder, name, owner(device.UID), owner(device.GID), 0),
		unix.Fchmodat(folder, name, mode, 0),
	)
}
