package rootfile

import (
	"hardened/internal/layout"
	"hardened/internal/node/configfiles"
	"hardened/policy"
	"os"
	"path/filepath"
)

// Config is a parsed config, with the files that containers must be kept from.
type Config struct {
	*policy.Config
	// OwnFiles are the absolute paths that no container may see: our programs, state and records, the config's
	// secrets, and each place at which a write could change the config.
	OwnFiles []string
}

// ParseConfig takes what [ReadConfig] returns.
func ParseConfig(files []policy.File, node policy.Node) (*Config, error) {
	config, err := policy.LoadConfig(files, node)
	if err != nil {
		return nil, err
	}
	return NewConfig(config, files)
}

// NewConfig is for a config that was parsed from those files, if from any.
func NewConfig(config *policy.Config, files []policy.File) (*Config, error) {
	program, _ := os.Executable()
	own := append(layout.OwnFolders(), program)
	for _, name := range []string{
		layout.RuntimeProgram, layout.MonitorProgram, layout.ShimProgram, layout.PolicyProgram, layout.SandboxProgram,
		layout.HolderProgram, layout.InsideProgram,
	} {
		if path := filepath.Join(filepath.Dir(program), name); path != program {
			own = append(own, path)
		}
	}
	for i, file := range files { // a drop-in may be a link that leads out of its folder
		path, err := filepath.Abs(file.Name)
		if err != nil {
			return nil, err
		}
		own = append(own, path)
		if i == 0 {
			own = append(own, configfiles.DropInFolder(path))
		}
	}
	return &Config{config, append(own, config.SecretFiles()...)}, nil
}
