package monitor

import (
	"bytes"
	"hardened/internal/rootfile"
	"hardened/policy"
	"sync"
)

// settings follow the [monitor] table of a config file.
type settings struct {
	path      string
	complaint complaint

	mu       sync.Mutex
	content  []byte
	parseErr error
	good     policy.Monitor
}

// current reads the file anew. While it is bad, the last good settings stay.
func (s *settings) current() policy.Monitor {
	s.mu.Lock()
	defer s.mu.Unlock()
	content, err := rootfile.ReadConfig(s.path, true)
	if err == nil {
		err = s.parse(content)
	}
	s.complaint.about("the monitor keeps its settings", err)
	return s.good
}

func (s *settings) parse(content []byte) error {
	if !bytes.Equal(content, s.content) {
		parsed, err := policy.ParseMonitor(s.path, content)
		if s.content, s.parseErr = content, err; err == nil {
			s.good = parsed
		}
	}
	return s.parseErr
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
