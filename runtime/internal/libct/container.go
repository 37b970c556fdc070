package libct

import (
	"path/filepath"

	_ "github.com/opencontainers/cgroups/devices" // lets the cgroup managers restrict devices
	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
)

// StateFile is libcontainer's own, in a container's state folder.
const StateFile = "state.json"

// Container.Config returns a shallow copy. Both functions below write through it to libcontainer's own config.

// LoadWithTicket returns a new handle on a container, whose seccomp listeners tell the monitor which exec they are for.
func LoadWithTicket(stateDir, ticket string) (*libcontainer.Container, error) {
	container, err := libcontainer.Load(filepath.Split(stateDir))
	if err == nil {
		container.Config().Seccomp.ListenerMetadata += "/" + ticket
	}
	return container, err
}

// SetResources leaves the rules for devices alone, to which a hook may have added. So does libcontainer's own way back.
func SetResources(container *libcontainer.Container, config configs.Config) error {
	old := container.Config()
	old.Cgroups.SkipDevices, config.Cgroups.SkipDevices = true, true
	err := container.Set(config)
	// libcontainer keeps one of the two, and starts no exec with this set.
	old.Cgroups.SkipDevices, config.Cgroups.SkipDevices = false, false
	return err
}
