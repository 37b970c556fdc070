package host

import (
	"hardened/internal/node/configfiles"
	"hardened/internal/node/rootfile"
	"hardened/policy"
	"path/filepath"
)

// ReadConfig reads a config file and its drop-ins, if only root can have written them. A file that is optional
// may be absent. It also returns the absolute paths at which a write could change the config.
func ReadConfig(path string, optional bool, node policy.Node) (*policy.Config, []string, error) {
	files, err := rootfile.ReadConfig(path, optional)
	if err != nil {
		return nil, nil, err
	}
	places := []string{path, configfiles.DropInFolder(path)}
	for _, file := range files[1:] {
		places = append(places, file.Name) // it may be a link that leads out of the folder
	}
	for i := range places {
		if places[i], err = filepath.Abs(places[i]); err != nil {
			return nil, nil, err
		}
	}
	config, err := policy.LoadConfig(files, node)
	return config, places, err
}
