package export

import (
	"cmp"
	"hardened/internal/layout"
	"hardened/internal/node/rootfile"
	"hardened/policy"
	"sync"
)

// settings follow the [monitor] and [audit] tables of the node's config file and its drop-ins.
type settings struct {
	config rootfile.Reloader[policy.Monitor]
	audit  rootfile.Reloader[policy.Audit]

	mu      sync.Mutex
	warning warning
}

func newSettings(warn func(string)) *settings {
	const path = layout.ConfigFile
	return &settings{
		config:  rootfile.Reloader[policy.Monitor]{Path: path, IsOptional: true, Parse: policy.ParseMonitor},
		audit:   rootfile.Reloader[policy.Audit]{Path: path, IsOptional: true, Parse: policy.ParseAudit},
		warning: warning{warn: warn},
	}
}

// load reads the files anew. While they are bad for a table, its last good settings stay, or else the zero value.
func (s *settings) load() (policy.Monitor, policy.Audit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	monitor, monitorErr := s.config.Load()
	audit, auditErr := s.audit.Load()
	s.warning.about("the monitor keeps its settings", cmp.Or(monitorErr, auditErr))
	return monitor, audit
}

func (s *settings) current() policy.Monitor {
	monitor, _ := s.load()
	return monitor
}

// warning gives notice of a lasting problem once.
type warning struct {
	warn func(string)
	last string
}

func (w *warning) about(consequence string, err error) {
	if err == nil {
		w.last = ""
	} else if text := consequence + ": " + err.Error(); text != w.last {
		w.last = text
		w.warn(text)
	}
}
