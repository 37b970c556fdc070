package monitor

import (
	"hardened/internal/layout"
	"hardened/internal/rootfile"
	"hardened/policy"
	"sync"
)

// settings follow the [monitor] table of the node's config file and its drop-ins.
type settings struct {
	config rootfile.Reloader[policy.Monitor]

	mu        sync.Mutex
	complaint complaint
}

func newSettings(tell func(string)) *settings {
	return &settings{
		config:    rootfile.Reloader[policy.Monitor]{Path: layout.ConfigFile, IsOptional: true, Parse: policy.ParseMonitor},
		complaint: complaint{tell: tell},
	}
}

// current reads the files anew. While they are bad, the last good settings stay.
func (s *settings) current() policy.Monitor {
	s.mu.Lock()
	defer s.mu.Unlock()
	good, err := s.config.Load()
	s.complaint.about("the monitor keeps its settings", err)
	return good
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
