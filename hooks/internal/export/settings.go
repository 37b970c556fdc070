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

	mu        sync.Mutex
	complaint complaint
}

func newSettings(tell func(string)) *settings {
	return &settings{
		config:    rootfile.Reloader[policy.Monitor]{Path: layout.ConfigFile, IsOptional: true, Parse: policy.ParseMonitor},
		audit:     rootfile.Reloader[policy.Audit]{Path: layout.ConfigFile, IsOptional: true, Parse: policy.ParseAudit},
		complaint: complaint{tell: tell},
	}
}

// load reads the files anew. While they are bad for a table, its last good settings stay, or else the zero value.
func (s *settings) load() (policy.Monitor, policy.Audit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	monitor, monitorErr := s.config.Load()
	audit, auditErr := s.audit.Load()
	s.complaint.about("the monitor keeps its settings", cmp.Or(monitorErr, auditErr))
	return monitor, audit
}

func (s *settings) current() policy.Monitor {
	monitor, _ := s.load()
	return monitor
}

// complaint tells of a lasting problem once.
type complaint struct {
	tell func(string)
	told string
}

func (c *complaint) about(consequence string, err error) {
	if err == nil {
		c.told = ""
	} else if text := consequence + ": " + err.Error(); text != c.told {
		c.told = text
		c.tell(text)
	}
}
