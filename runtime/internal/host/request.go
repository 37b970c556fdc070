package host

import (
	"fmt"
	"hardened/policy"
	"os"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// fileID is the same for every name of a file, through links and bind mounts.
type fileID struct{ device, inode uint64 }

type fileInfo struct {
	id    fileID
	kind  uint16 // S_IFDIR and so on
	mount int
}

// stat follows links. It does not wait for a network filesystem's server.
func stat(dir int, path string) (fileInfo, error) {
	var x unix.Statx_t
	const flags = unix.AT_EMPTY_PATH | unix.AT_STATX_DONT_SYNC | unix.AT_NO_AUTOMOUNT
	if err := unix.Statx(dir, path, flags, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_MNT_ID, &x); err != nil {
		return fileInfo{}, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	return fileInfo{fileID{unix.Mkdev(x.Dev_major, x.Dev_minor), x.Ino}, x.Mode & unix.S_IFMT, int(x.Mnt_id)}, nil
}

var namespaceFiles = map[specs.LinuxNamespaceType]string{
	specs.NetworkNamespace: "net", specs.PIDNamespace: "pid", specs.IPCNamespace: "ipc", specs.UTSNamespace: "uts",
}

// Namespaces returns those that a request joins by a path which leads to our own namespace, or to pid 1's.
func Namespaces(asked []specs.LinuxNamespace) ([]specs.LinuxNamespaceType, error) {
	var hosts []specs.LinuxNamespaceType
	for _, namespace := range asked {
		name, matters := namespaceFiles[namespace.Type]
		if !matters || namespace.Path == "" {
			continue
		}
		joined, err := stat(unix.AT_FDCWD, namespace.Path)
		if err != nil {
			return nil, fmt.Errorf("the %s namespace: %w", namespace.Type, err)
		}
		ours, err := stat(unix.AT_FDCWD, "/proc/self/ns/"+name)
		if err != nil {
			return nil, err
		}
		if first, _ := stat(unix.AT_FDCWD, "/proc/1/ns/"+name); joined.id == ours.id || joined.id == first.id {
			hosts = append(hosts, namespace.Type)
		}
	}
	return hosts, nil
}

// Devices describes those of the paths that are device nodes.
func Devices(paths []string) []specs.LinuxDevice {
	var devices []specs.LinuxDevice
	for _, path := range paths {
		var info unix.Stat_t
		_ = unix.Stat(path, &info)
		if kind, ok := map[uint32]string{unix.S_IFCHR: "c", unix.S_IFBLK: "b"}[info.Mode&unix.S_IFMT]; ok {
			devices = append(devices, specs.LinuxDevice{
				Path: path, Type: kind, Major: int64(unix.Major(info.Rdev)), Minor: int64(unix.Minor(info.Rdev)),
			})
		}
	}
	return devices
}

// Descriptors describes the files that a process would inherit, by their numbers there. A nil file is passed over.
func Descriptors(files []*os.File) ([]policy.Descriptor, error) {
	var descriptors []policy.Descriptor
	for number, file := range files {
		if file == nil {
			continue
		}
		info, err := stat(int(file.Fd()), "")
		if err != nil {
			return nil, fmt.Errorf("descriptor %d is not open: %w", number, err)
		}
		d := policy.Descriptor{Number: number, IsDirectory: info.kind == unix.S_IFDIR}
		if info.kind == unix.S_IFSOCK {
			family, err := unix.GetsockoptInt(int(file.Fd()), unix.SOL_SOCKET, unix.SO_DOMAIN)
			d.IsNetworkSocket = err != nil || family != unix.AF_UNIX
		}
		descriptors = append(descriptors, d)
	}
	return descriptors, nil
}
