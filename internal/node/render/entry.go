package render

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/plaintext"
	"strings"
	"time"
)

// Entry returns an entry of the audit log as one line.
func Entry(e record.Entry) string {
	who := "-"
	if e.Container != nil {
		who = OwnedTitle(*e.Container)
	}
	line := fmt.Sprintf("%s  %-9s  %s  %s", e.Time.Local().Format(time.RFC3339), e.Event, who, detail(e))
	return plaintext.Line(strings.TrimRight(line, " "))
}

func detail(e record.Entry) string {
	switch {
	case e.Note != "":
		return e.Note
	case e.Denial != nil:
		return describe(*e.Denial)
	case e.Indicator != nil:
		return fmt.Sprintf("%s (%s): %s", e.Indicator.Pattern, e.Indicator.Severity, e.Indicator.Evidence)
	case e.Elevation != nil:
		return describeElevation(*e.Elevation)
	case e.Traffic != nil:
		return describeTraffic(*e.Traffic)
	case e.Request != nil:
		return describeRequest(*e.Request)
	case e.Report != nil:
		return strings.Join(append([]string{verdict(*e.Report)}, reached(*e.Report)...), "; ")
	case e.Event == record.EventCreate && e.Container != nil:
		return e.Program + ", under the profile " + e.Container.Profile
	case e.Event == record.EventUpdate && e.Limits != nil:
		cpus := float64(e.Limits.MilliCPUs) / 1000
		return fmt.Sprintf("memory %s, cpus %g, tasks %d", Size(e.Limits.Memory), cpus, e.Limits.Tasks)
	}
	return e.Program
}
