package server

import (
	"hardened/sandbox"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/manager"
)

// openLasting takes over the node's lasting sandboxes. The caller closes the manager.
func (s *Server) openLasting(service *sandbox.Service) (*manager.Manager, error) {
	options := manager.Options{
		ConfigFile: service.Options().ConfigFile, SandboxesEach: s.settings.Quota.Sandboxes, MemoryEach: s.memoryEach,
		Addresses: s.settings.TCP,
	}
	if s.settings.HasE2B {
		options.Offered = []string{lasting.DefaultProfile}
	}
	m, err := manager.New(options)
	if err == nil && s.settings.HasE2B { // which has no other use
		err = m.Prepare()
	}
	return m, err
}
