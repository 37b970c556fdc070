package main

import (
	"fmt"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/policy"
	"strings"
	"testing"
	"time"
)

func TestStatusShowsWhatIsNotEnforcedAndWhatWaits(t *testing.T) {
	asking := func(id string, count int) record.Report {
		report := record.Report{Container: record.Container{ID: id, Profile: "agent"}}
		for i := range count {
			until := time.Date(2026, 1, 31, 8, 1, i, 0, time.Local)
			request := record.Request{Destination: fmt.Sprint(id, i, ":443"), Until: until}
			report.Waiting = append(report.Waiting, request)
		}
		return report
	}
	recording := record.Report{Container: record.Container{ID: "job", Profile: "ci"}}
	recording.Unlisted = policy.UnlistedRecord
	status := hooks.NodeStatus{
		UnenforcedProfiles: []string{"ci", "default for image:a"},
		Containers:         []record.Report{asking("many", waitingShown+1), recording, asking("few", 1)},
	}
	var text strings.Builder
	if err := showStatus(&text, status); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"Egress      not enforced under ci, default for image:a\n",
		"Containers  3, of which 1 with egress not enforced\n",
		"job        ci, egress not enforced  ",
		`
WAITING  FOR                                    UNTIL
many     many0:443                              08:01:00
many     many1:443                              08:01:01
many     many2:443                              08:01:02
many     many3:443                              08:01:03
many     1 more, which hardened why many lists  -
few      few0:443                               08:01:00

To answer, run: hardened allow`,
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in:\n%s", want, &text)
		}
	}
}
