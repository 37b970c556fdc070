package policy

import "hardened/policy/internal/tomltree"

// Sandbox holds the settings of the sandbox service.
type Sandbox struct {
	// Profiles are those that a caller may choose. If it is nil, they are the strict built-in ones.
	Profiles []string `json:"profiles,omitzero"`
}

// Sandbox returns the settings under [sandbox].
func (c *Config) Sandbox() Sandbox { return c.sandbox }

func (d *draft) readSandbox(key *tomltree.Key) error {
	return key.Read(tomltree.Readers{
		"profiles": func(key *tomltree.Key) (err error) {
			d.sandbox.Profiles, err = tomltree.List(key, func(name string) (string, error) { return d.refer(key, name).name, nil })
			return err
		},
	})
}
