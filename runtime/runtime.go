package runtime

import (
	"cmp"
	"errors"
	"hardened/internal/layout"
	"hardened/internal/node/rootfile"
	"hardened/policy"
	"hardened/runtime/internal/host"
	"path/filepath"
)

// Runtime manages the containers of one state folder. The zero value uses the node's defaults.
type Runtime struct {
	// Root is the state folder.
	Root string
	// ConfigFile must exist if it is set. Without it the node's config applies, if there is one.
	// The drop-ins in the folder conf.d beside it are read after it.
	ConfigFile string
	// Profile, if set, is the profile of every new container, whatever its annotations say.
	Profile string
	// Systemd has systemd make the cgroups of new containers.
	Systemd bool
}

// ErrRootless is the error of an attempt to manage containers without being root.
var ErrRootless = errors.New("rootless containers are not supported: " +
	"the floor needs root for its cgroups and BPF programs")

func (r *Runtime) root() string {
	root, _ := filepath.Abs(cmp.Or(r.Root, layout.Containers))
	return root
}

// Config reads the config as the next container would, with [policy.LoadConfig].
func (r *Runtime) Config() (*policy.Config, error) {
	node, err := host.Node()
	if err != nil {
		return nil, err
	}
	config, err := r.config(node)
	if err != nil {
		return nil, err
	}
	return config.Config, nil
}

func (r *Runtime) config(node policy.Node) (*rootfile.Config, error) {
	files, err := rootfile.ReadConfig(cmp.Or(r.ConfigFile, layout.ConfigFile), r.ConfigFile == "")
	if err != nil {
		return nil, err
	}
	return rootfile.ParseConfig(files, node)
}
