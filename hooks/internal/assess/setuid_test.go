package assess

import (
	"encoding/json"
	"hardened/hooks/record"
	"testing"
)

func TestElevationsAreCountedAndLoggedOnce(t *testing.T) {
	s := stateUnder(t, "detection = { patterns = 1, denials = 1 }")
	sudo := SetuidProgram{Called: "/bin/sudo", Count: 2}
	crontab := SetuidProgram{Called: "/bin/crontab", IsSetgid: true, Count: 1}
	for _, step := range []struct {
		seen    Observation
		entries int
	}{
		{Observation{Elevations: []SetuidProgram{sudo}}, 1},
		{Observation{Elevations: []SetuidProgram{sudo}}, 0},
		{Observation{Elevations: []SetuidProgram{sudo, crontab, sudo}, UnlistedElevations: 3}, 2},
		{Observation{}, 0},
	} {
		s.Observe(0, step.seen)
		effects := s.Review(0)
		if len(effects.Entries) != step.entries || effects.Kill != "" {
			t.Errorf("%+v gives %+v", step.seen, effects)
		}
		for _, entry := range effects.Entries {
			if entry.Event != record.EventElevation || entry.Elevation.Count != 1 {
				t.Errorf("the log has %+v", entry)
			}
		}
	}
	report := s.Report(0)
	if len(report.Denials)+len(report.Indicators) > 0 || report.Risk != record.LowRisk {
		t.Errorf("it is held against the container: %+v", report)
	}
	const want = `[{"program":"/bin/sudo","count":4},{"program":"/bin/crontab","setgid":true,"count":1},{"count":3}]`
	if got, err := json.Marshal(report.Elevations); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
