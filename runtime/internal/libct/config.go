// Package libct translates between the OCI's types and libcontainer's. It also holds each thing that we assume of
// libcontainer beyond its documented API, with a test, so that an upgrade of it fails here and not in a container.
package libct

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/opencontainers/cgroups"
	devices "github.com/opencontainers/cgroups/devices/config"
	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/opencontainers/runc/libcontainer/specconv"
	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

var (
	// libcontainer lets every container open tun, for which an image can bring a node. Ours need a permit.
	defaultDevices = slices.DeleteFunc(slices.Clone(specconv.AllowedDevices), func(d *devices.Device) bool {
		return d.Major == 10 && d.Minor == 200
	})
	// converting guards specconv.AllowedDevices.
	converting sync.Mutex
)

// withOwnDevices gives each config copies of the default devices. specconv would share them among all the containers
// of a process, and yet writes the owner that a user namespace needs into them.
func withOwnDevices(options *specconv.CreateOpts) (*configs.Config, error) {
	converting.Lock()
	defer converting.Unlock()
	specconv.AllowedDevices = nil
	for _, device := range defaultDevices {
		specconv.AllowedDevices = append(specconv.AllowedDevices, new(*device))
	}
	return specconv.CreateLibcontainerConfig(options)
}

// Config returns libcontainer's form of a spec whose paths are all absolute.
func Config(options specconv.CreateOpts, bundle string) (*configs.Config, error) {
	config, err := withOwnDevices(&options)
	if err != nil {
		return nil, err
	}
	// specconv takes the working directory to be the bundle, and says so in its last label.
	config.Labels[len(config.Labels)-1] = "bundle=" + bundle
	if options.UseSystemdCgroup && options.Spec.Linux.CgroupsPath == "" {
		config.Cgroups.ScopePrefix = "hardened"
	}
	return config, nil
}

// Resources returns libcontainer's form of cgroup settings.
func Resources(resources *specs.LinuxResources) (*cgroups.Resources, error) {
	spec := &specs.Spec{Linux: &specs.Linux{Resources: resources}}
	cgroup, err := specconv.CreateCgroupConfig(&specconv.CreateOpts{Spec: spec}, nil)
	if err != nil {
		return nil, err
	}
	return cgroup.Resources, nil
}

var rlimitTypes = map[string]int{
	"RLIMIT_AS":         unix.RLIMIT_AS,
	"RLIMIT_CORE":       unix.RLIMIT_CORE,
	"RLIMIT_CPU":        unix.RLIMIT_CPU,
	"RLIMIT_DATA":       unix.RLIMIT_DATA,
	"RLIMIT_FSIZE":      unix.RLIMIT_FSIZE,
	"RLIMIT_LOCKS":      unix.RLIMIT_LOCKS,
	"RLIMIT_MEMLOCK":    unix.RLIMIT_MEMLOCK,
	"RLIMIT_MSGQUEUE":   unix.RLIMIT_MSGQUEUE,
	"RLIMIT_NICE":       unix.RLIMIT_NICE,
	"RLIMIT_NOFILE":     unix.RLIMIT_NOFILE,
	"RLIMIT_NPROC":      unix.RLIMIT_NPROC,
	"RLIMIT_RSS":        unix.RLIMIT_RSS,
	"RLIMIT_RTPRIO":     unix.RLIMIT_RTPRIO,
	"RLIMIT_RTTIME":     unix.RLIMIT_RTTIME,
	"RLIMIT_SIGPENDING": unix.RLIMIT_SIGPENDING,
	"RLIMIT_STACK":      unix.RLIMIT_STACK,
}

// Process returns libcontainer's form of a planned process, with no files attached yet.
func Process(p *specs.Process) (*libcontainer.Process, error) {
	affinity, err := configs.ConvertCPUAffinity(p.ExecCPUAffinity)
	if err != nil {
		return nil, err
	}
	process := &libcontainer.Process{
		Args: p.Args, Env: p.Env, Cwd: p.Cwd, UID: int(p.User.UID), GID: int(p.User.GID),
		NoNewPrivileges: &p.NoNewPrivileges, AppArmorProfile: p.ApparmorProfile, Label: p.SelinuxLabel,
		Scheduler: p.Scheduler, IOPriority: p.IOPriority, CPUAffinity: affinity,
		Capabilities: (*configs.Capabilities)(p.Capabilities),
		LogLevel:     strconv.Itoa(int(logrus.GetLevel())),
	}
	if size := p.ConsoleSize; size != nil {
		process.ConsoleWidth, process.ConsoleHeight = uint16(size.Width), uint16(size.Height)
	}
	for _, group := range p.User.AdditionalGids {
		process.AdditionalGroups = append(process.AdditionalGroups, int(group))
	}
	for _, limit := range p.Rlimits {
		resource, ok := rlimitTypes[limit.Type]
		if !ok {
			return nil, fmt.Errorf("wrong rlimit value: %s", limit.Type)
		}
		process.Rlimits = append(process.Rlimits, configs.Rlimit{Type: resource, Hard: limit.Hard, Soft: limit.Soft})
	}
	return process, nil
}

// Inherit gives an exec what it does not set itself from the container's first process, as runc would.
func Inherit(exec specs.Process, container *libcontainer.Container) *specs.Process {
	if sets := container.Config().Capabilities; exec.Capabilities == nil && sets != nil {
		exec.Capabilities = new(specs.LinuxCapabilities(*sets))
	}
	return &exec
}
