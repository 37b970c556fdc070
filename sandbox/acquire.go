package sandbox

import (
	"cmp"
	"errors"
	"hardened/policy"
	"hardened/sandbox/internal/instance"

	"golang.org/x/sys/unix"
)

const defaultProfile = "judge"

// terms are what one sandbox runs under.
type terms struct {
	profile   *policy.Profile
	allowance policy.Allowance
	// isTailored means that the profile's modes were tightened, so that no warm sandbox fits.
	isTailored bool
}

// file is one to put into a sandbox before it is taken.
type file struct {
	name    string
	content []byte
}

// terms decides on a caller's wishes. A language's limits hold only under its own profile.
func (s *settings) terms(asked Confinement, language policy.Language) (t terms, err error) {
	switch {
	case asked.Network != "" && !asked.Network.IsKnown():
		return t, errorf(ErrInvalid, "unknown network mode %.64q (valid: allowlist, localhost_only, blocked)", asked.Network)
	case asked.Filesystem != "" && !asked.Filesystem.IsKnown():
		return t, errorf(ErrInvalid, "unknown filesystem mode %.64q (valid: writable, temp_only, blocked, read_only)", asked.Filesystem)
	}
	chosen, err := s.config.ChooseForSandbox(cmp.Or(asked.Profile, language.Profile, defaultProfile))
	if err != nil {
		return t, blame(err)
	}
	if len(language.Compile) > 0 {
		if _, err := s.config.Usable(language.CompileProfile); err != nil {
			return t, blame(err)
		}
	}
	if t.profile, err = chosen.WithModes(asked.Network, asked.Filesystem); err != nil {
		return t, blame(err)
	}
	t.isTailored = t.profile.Network.Mode != chosen.Network.Mode || t.profile.Filesystem.Mode != chosen.Filesystem.Mode
	if chosen.Name == language.Profile {
		t.allowance = language.Limits
	}
	t.allowance, err = t.allowance.Tighten(policy.Allowance{Memory: asked.MemoryBytes, CPUMS: asked.CPUMS, WallMS: asked.WallMS}, chosen)
	if err = blame(err); err != nil && !errors.Is(err, ErrForbidden) {
		err = errorf(ErrInvalid, "%v", err)
	}
	return t, err
}

// take returns a sandbox that has the files, and whose budgets have just started.
func (s *Service) take(settings *settings, t terms, files []file) (*instance.Box, error) {
	if !t.isTailored {
		// One that has ended since the pool looked may fail here, before anything has run in it.
		if warm, isReady := settings.pool.Take(t.profile.Name); isReady && s.furnish(warm, t, files) == nil {
			return warm, nil
		}
	}
	cold, err := settings.maker.Make(t.profile)
	if err == nil {
		err = s.furnish(cold, t, files)
	}
	return cold, blame(err)
}

// furnish discards the sandbox if it fails.
func (s *Service) furnish(b *instance.Box, t terms, files []file) (err error) {
	for _, f := range files {
		if err = b.Files.Write(f.name, f.content); errors.Is(err, unix.ENOSPC) {
			err = errorf(ErrTooLarge, "%s does not fit into the scratch space of the profile %s", f.name, t.profile.Name)
		}
		if err != nil {
			break
		}
	}
	if err == nil {
		err = b.Take(t.allowance)
	}
	if err != nil {
		s.discard(b)
	}
	return err
}
