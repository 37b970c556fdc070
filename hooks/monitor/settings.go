package monitor

import (
	"bytes"
	"hardened/internal/rootfile"
	"hardened/policy"
	"slices"
	"sync"
)

// settings follow the [monitor] table of a config file and its drop-ins.
type settings struct {
	path      string
	complaint complaint

	mu       sync.Mutex
	files    []policy.File
	parseErr error
	good     policy.Monitor
}

// current reads the files anew. While they are bad, the last good settings stay.
func (s *settings) current() policy.Monitor {
	s.mu.Lock()
	defer s.mu.Unlock()
	files, err := rootfile.ReadConfig(s.path, true)
	if err == nil {
		err = s.parse(files)
	}
	s.complaint.about("the monitor keeps its settings", err)
	return s.good
}

func (s *settings) parse(files []policy.File) error {
	isSame := func(a, b policy.File) bool { return a.Name == b.Name && bytes.Equal(a.Content, b.Content) }
	if !slices.EqualFunc(files, s.files, isSame) {
		parsed, err := policy.ParseMonitor(files)
		if s.files, s.parseErr = files, err; err == nil {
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
