package render

import (
	"hardened/hooks/record"
	"strings"
	"testing"
)

func TestElevationsAreShownAsPlainText(t *testing.T) {
	for want, elevation := range map[string]record.Elevation{
		"the setuid program /bin/sudo, once":       {Program: "/bin/sudo", Count: 1},
		"the setgid program /bin/crontab, 2 times": {Program: "/bin/crontab", IsSetgid: true, Count: 2},
		"further programs, 3 times":                {Count: 3},
		"the setuid program /a":                    {Program: "/a\x1b[2J\r", Count: 1},
	} {
		report := reportWith()
		report.Elevations = []record.Elevation{elevation}
		page := Report(report, false)
		line := Entry(record.Entry{Event: record.EventElevation, Elevation: &elevation})
		what, _, _ := strings.Cut(want, ",")
		if !strings.Contains(page, want) || !strings.Contains(line, what) || strings.ContainsAny(page+line, "\x1b\r") {
			t.Errorf("%+v gives %q and %q", elevation, page, line)
		}
	}
}
