package host

import (
	"fmt"
	"hardened/policy"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// DevicesOf returns the devices that a waiting container has in /dev or as mounts, but for those in its volumes, and
// those that its cgroup of version 1 allows, if it has one. Each that is one device has its path on the host, if any.
func DevicesOf(initPID int, spec *specs.Spec, cgroupV1 string) ([]specs.LinuxDevice, error) {
	mounts, err := mountsOf(initPID)
	if err != nil {
		return nil, err
	}
	root := fmt.Sprintf("/proc/%d/root", initPID)
	var volumes, places []string
	for _, mount := range spec.Mounts {
		if policy.IsBind(mount) {
			volume, _ := securejoin.SecureJoin(root, mount.Destination)
			volumes = append(volumes, volume)
		}
	}
	for _, mount := range mounts {
		places = append(places, root+mount.Mountpoint)
	}
	found := Devices(append(nodesIn(root+"/dev", volumes), places...))
	if cgroupV1 != "" {
		list, err := os.ReadFile(filepath.Join(cgroupV1, "devices.list"))
		if err != nil {
			return nil, err
		}
		found = append(found, parseDeviceList(string(list))...)
	}
	onHost := AllDevices()
	for i, device := range found {
		isSame := func(d specs.LinuxDevice) bool {
			return d.Type == device.Type && d.Major == device.Major && d.Minor == device.Minor
		}
		found[i].Path = ""
		if j := slices.IndexFunc(onHost, isSame); j >= 0 {
			found[i].Path = onHost[j].Path
		}
	}
	return found, nil
}

// AllDevices describes those in the host's /dev.
func AllDevices() []specs.LinuxDevice {
	return Devices(nodesIn("/dev", []string{"/dev/shm", "/dev/pts"}))
}

// nodesIn lists the device nodes below a folder. It follows no link.
func nodesIn(folder string, skipped []string) (nodes []string) {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // it has gone
		case entry.IsDir() && slices.Contains(skipped, path):
			return fs.SkipDir
		case entry.Type()&fs.ModeDevice != 0:
			nodes = append(nodes, path)
		}
		return nil
	})
	return nodes
}

// parseDeviceList reads lines such as "c 1:3 rwm", and passes over those that allow only mknod. Any number becomes -1.
func parseDeviceList(list string) (devices []specs.LinuxDevice) {
	for line := range strings.Lines(strings.NewReplacer("*", "-1", ":", " ").Replace(list)) {
		var (
			device specs.LinuxDevice
			access string
		)
		_, _ = fmt.Sscan(line, &device.Type, &device.Major, &device.Minor, &access)
		if access != "m" {
			devices = append(devices, device)
		}
	}
	return devices
}
