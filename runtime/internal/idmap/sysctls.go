package idmap

import (
	"errors"
	"fmt"
	"hardened/internal/linux"
	"hardened/runtime/internal/idrange"
	"io/fs"
	"maps"
	"os"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

const pingGroups = "net.ipv4.ping_group_range"

// translateSysctls takes over the settings that the container's root may not make: those of a foreign namespace, and
// those of IPC and UTS, which some kernels keep for the node's root. They stay in the request until [Users.Withhold].
func (u *Users) translateSysctls(spec *specs.Spec) {
	_, hasForeignNetwork := u.foreign[specs.NetworkNamespace]
	settings := maps.Clone(spec.Linux.Sysctl)
	var low, high int64
	if _, err := fmt.Sscan(settings[pingGroups], &low, &high); err == nil {
		var first uint32
		if hasForeignNetwork { // the kernel reads the ids as its writer's
			first, _ = u.namespace.mappings.onNode(0)
		}
		// Engines ask for every group, and the kernel takes only those that are mapped.
		onNode := func(id int64) int64 { return int64(first) + min(id, idrange.Ordinary-1) }
		settings[pingGroups] = fmt.Sprint(onNode(low), onNode(high))
	}
	u.sysctls = map[string]string{}
	for name, value := range settings {
		// From outside, a setting under "user" would be the node's own.
		if strings.HasPrefix(name, "kernel") || strings.HasPrefix(name, "fs") ||
			strings.HasPrefix(name, "net") && hasForeignNetwork {
			u.sysctls[name] = value
		}
	}
	spec.Linux.Sysctl = settings
	if u.foreign[specs.UTSNamespace] == "" {
		return
	}
	names := map[string]*string{"kernel.hostname": &spec.Hostname, "kernel.domainname": &spec.Domainname}
	for name, value := range names {
		if *value != "" {
			u.sysctls[name] = *value
			*value = ""
		}
	}
}

// SetSysctls makes those settings in the namespaces of a waiting init.
func (u *Users) SetSysctls(initPID int) error {
	if len(u.sysctls) == 0 {
		return nil
	}
	pidfd, err := unix.PidfdOpen(initPID, 0)
	if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	init := os.NewFile(uintptr(pidfd), "init")
	defer init.Close()
	for name, value := range u.sysctls {
		err := linux.InNamespaces(init, unix.CLONE_NEWNET|unix.CLONE_NEWIPC|unix.CLONE_NEWUTS, func() error {
			return u.write("/proc/sys/"+strings.ReplaceAll(name, ".", "/"), value)
		})
		if err != nil {
			return fmt.Errorf("set the sysctl %s: %w", name, err)
		}
	}
	return nil
}

// write may change the thread's identity. From Linux 6.9 on, only the root of an IPC namespace's owner may set it up.
func (u *Users) write(file, value string) error {
	err := os.WriteFile(file, []byte(value), 0)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	root, _ := u.namespace.mappings.onNode(0)
	const keep = ^uintptr(0)
	if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, keep, uintptr(root), keep); errno != 0 {
		return os.NewSyscallError("setresuid", errno)
	}
	return os.WriteFile(file, []byte(value), 0)
}
