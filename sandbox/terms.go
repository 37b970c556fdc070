package sandbox

import (
	"cmp"
	"errors"
	"hardened/policy"
	"hardened/sandbox/internal/errkind"
)

const defaultProfile = "judge"

// terms are what one sandbox runs under.
type terms struct {
	settings  *settings
	profile   *policy.Profile
	allowance policy.Allowance
	// isTightened means that the profile's modes were changed, so that no warm sandbox fits.
	isTightened bool
	// owner is the name of the caller, for the audit log.
	owner string
}

// terms decides on what a caller asks for. A language's limits hold only under its own profile.
func (s *settings) terms(asked Confinement, languageName string) (t terms, err error) {
	defer func() { err = errkind.Classify(err) }()
	language := s.Languages[languageName]
	chosen, err := s.config.ChooseForSandbox(cmp.Or(asked.Profile, language.Profile, defaultProfile))
	if err == nil && len(language.Compile) > 0 {
		_, err = sandboxProfile(s.config, language.CompileProfile)
	}
	if err != nil {
		return t, err
	}
	profile, err := chosen.WithModes(asked.Network, asked.Filesystem)
	if err != nil {
		return t, err
	}
	t = terms{settings: s, profile: profile}
	t.isTightened = profile.Network.Mode != chosen.Network.Mode || profile.Filesystem.Mode != chosen.Filesystem.Mode
	limits := policy.Allowance{Memory: asked.MemoryBytes, CPUMS: asked.CPUMS, WallMS: asked.WallMS}
	t.allowance, err = s.config.AllowanceFor(profile, languageName, limits)
	if _, isRefusal := errors.AsType[*policy.Refusal](err); err != nil && !isRefusal {
		err = errkind.Invalid.Errorf("%w", err)
	}
	return t, err
}
