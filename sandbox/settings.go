package sandbox

import (
	"cmp"
	"hardened/internal/layout"
	"hardened/internal/model"
	"hardened/internal/rootfile"
	"hardened/policy"
	"hardened/runtime"
	"hardened/sandbox/internal/box"
	"hardened/sandbox/internal/pool"

	"golang.org/x/sys/unix"
)

// settings are one reading of the config, with the sandboxes that were prepared under it.
type settings struct {
	policy.Sandbox
	config *policy.Config
	read   fileVersion
	pool   *pool.Pool[*box.Box]
}

type fileVersion struct {
	inode   uint64
	size    int64
	changed unix.Timespec
}

func (s *Service) configFile() string { return cmp.Or(s.options.ConfigFile, layout.ConfigFile) }

// current reads the config again if it has changed, so that no sandbox is taken under terms that no longer hold.
// It is for a call that has entered.
func (s *Service) current() (*settings, error) {
	var info unix.Stat_t
	_ = unix.Stat(s.configFile(), &info)
	version := fileVersion{info.Ino, info.Size, info.Ctim}

	s.reading.Lock()
	defer s.reading.Unlock()
	if s.settings != nil && s.settings.read == version {
		return s.settings, nil
	}
	config, err := (&runtime.Runtime{ConfigFile: s.options.ConfigFile}).Config()
	if err != nil {
		return nil, err
	}
	if s.settings != nil {
		s.work.Go(s.settings.pool.Close)
	}
	s.settings = &settings{Sandbox: config.Sandbox(), config: config, read: version}
	var warmed []string
	if s.options.Warm {
		warmed = s.settings.Choices()
	}
	s.settings.pool = pool.New(warmed, s.settings.Warm, func(name string) (*box.Box, error) {
		profile, _ := config.Profile(name)
		return s.maker.Make(profile)
	})
	return s.settings, nil
}

// model returns nil if none is configured. It reads the key anew, so that replacing the file rotates it.
func (s *settings) model() (_ *model.Client, err error) {
	if s.Model.URL == "" {
		return nil, nil
	}
	endpoint := model.Endpoint{URL: s.Model.URL, Model: s.Model.Name, Timeout: s.Model.Timeout}
	if s.Model.KeyFile != "" {
		if endpoint.Key, err = rootfile.ReadSecret(s.Model.KeyFile); err != nil {
			return nil, err
		}
	}
	return model.New(endpoint)
}
