package sandbox

import (
	"context"
	"hardened/internal/isolation"
	"hardened/internal/llm"
	"hardened/internal/node/rootfile"
	"hardened/policy"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/pool"
	"slices"
)

// settings are one reading of the config, with the sandboxes that were prepared under it.
type settings struct {
	policy.Sandbox
	config *rootfile.Config
	maker  instance.Maker
	pool   *pool.Pool
}

// current reads the config again if it has changed, so that no sandbox starts under terms that no longer hold.
func (s *Service) current() (*settings, error) {
	_, leave, err := s.enter(context.Background())
	if err != nil {
		return nil, err
	}
	defer leave()
	s.reading.Lock()
	defer s.reading.Unlock()
	config, err := s.config.Load()
	if err != nil {
		return nil, err
	}
	if s.settings != nil && s.settings.config == config {
		return s.settings, nil
	}
	maker := s.maker
	if s.toolchains != nil {
		maker.Root, err = s.toolchains.Root(config.Sandbox().Toolchain, config.OwnFiles)
		if err != nil {
			return nil, err
		}
	}
	if s.settings != nil {
		s.work.Go(s.settings.pool.Close)
	}
	s.settings = &settings{Sandbox: config.Sandbox(), config: config, maker: maker}
	// A baseline's file may change while a sandbox waits, and the config not.
	warmed := slices.DeleteFunc(s.settings.Choices(), func(name string) bool {
		profile, err := sandboxProfile(config, name)
		return !s.options.Warm || err != nil || profile.Baseline != "" ||
			!isolation.Of(profile.Isolation).Has(isolation.Launcher)
	})
	s.settings.pool = pool.New(warmed, s.settings.Warm, func(name string) (instance.Instance, error) {
		profile, _ := sandboxProfile(config, name)
		return maker.Make(profile)
	})
	return s.settings, nil
}

// sandboxProfile returns a profile with the exceptions for sandboxes.
func sandboxProfile(config *rootfile.Config, name string) (*policy.Profile, error) {
	return config.ProfileFor(policy.Caller{Kind: policy.SandboxCaller}, name)
}

// model is for a config that has one. It reads the key anew, so that replacing the file rotates it.
func (s *settings) model() (_ *llm.Client, err error) {
	m := s.Model
	endpoint := llm.Endpoint{URL: m.URL, Model: m.Name, Timeout: m.Timeout, PlainJSON: m.PlainJSON}
	if m.KeyFile != "" {
		if endpoint.Key, err = rootfile.ReadSecret(m.KeyFile); err != nil {
			return nil, err
		}
	}
	return llm.New(endpoint)
}
