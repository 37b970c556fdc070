package sandbox

import (
	"hardened/policy"
	"hardened/sandbox/internal/pipeline"
	"maps"
	"slices"
)

// Language is one that the config defines.
type Language struct {
	Name       string   `json:"name"`
	Extensions []string `json:"extensions"`
	Profile    string   `json:"profile"`
	IsCompiled bool     `json:"compiled"`
	// IsAvailable says whether the root filesystem has its compiler or interpreter.
	IsAvailable bool `json:"available"`
}

// Profile is one that a caller may choose.
type Profile struct {
	Name       string                `json:"name"`
	Limits     policy.Limits         `json:"limits"`
	Network    policy.NetworkMode    `json:"network"`
	Filesystem policy.FilesystemMode `json:"filesystem"`
	// Unlisted is as in an [Execution].
	Unlisted policy.Unlisted `json:"unlisted,omitempty"`
	// Warm is how many of its sandboxes are ready for use.
	Warm int `json:"warm"`
}

// Languages lists them by name.
func (s *Service) Languages() ([]Language, error) {
	settings, err := s.current()
	if err != nil {
		return nil, err
	}
	languages := []Language{}
	for _, name := range slices.Sorted(maps.Keys(settings.Languages)) {
		l := settings.Languages[name]
		languages = append(languages, Language{
			Name: name, Extensions: append([]string{}, l.Extensions...), Profile: l.Profile,
			IsCompiled: len(l.Compile) > 0, IsAvailable: pipeline.Missing(settings.maker.Root, l) == "",
		})
	}
	return languages, nil
}

// Profiles lists those that a caller may choose.
func (s *Service) Profiles() ([]Profile, error) {
	settings, err := s.current()
	if err != nil {
		return nil, err
	}
	profiles := []Profile{}
	for _, name := range settings.Choices() {
		p, err := sandboxProfile(settings.config, name)
		if err != nil {
			continue // a mistake stops it
		}
		profile := Profile{
			Name: name, Limits: p.Limits, Network: p.Network.Mode, Filesystem: p.Filesystem.Mode,
			Warm: settings.pool.Ready(name),
		}
		if (policy.Egress{Network: p.Network}).ForUnlisted() != policy.Deny {
			profile.Unlisted = p.Network.Unlisted
		}
		profiles = append(profiles, profile)
	}
	return profiles, nil
}
