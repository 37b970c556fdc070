package privatehost

import (
	"bytes"
	"fmt"
	"hardened/internal/layout"
	"os"
	"path/filepath"
)

// reportedRace returns the first report of the race detector in a daemon's log. No test sees those programs' exit codes.
func reportedRace() error {
	logs, _ := filepath.Glob("/var/log/*.log") // the pattern is sound
	for _, log := range append(logs, layout.MonitorLog, layout.HolderLog) {
		content, _ := os.ReadFile(log) // the monitor may never have run
		if _, report, found := bytes.Cut(content, []byte("WARNING: DATA RACE")); found {
			return fmt.Errorf("%s reports a data race:%.16000s", log, report)
		}
	}
	return nil
}
