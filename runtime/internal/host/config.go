package host

import (
	"hardened/internal/rootfile"
	"hardened/policy"
)

// ReadConfig reads a config file that only root can have written. If the
// file is optional and absent, the built-in profiles apply.
func ReadConfig(path string, optional bool, node policy.Node) (*policy.Config, error) {
	content, err := rootfile.ReadConfig(path, optional)
	if err != nil {
		return nil, err
	}
	return policy.ParseConfig(path, content, node)
}
