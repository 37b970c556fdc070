package main

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/plaintext"
	"strings"
	"time"
)

// auditLine tells an entry in one line, whatever a container has put into it.
func auditLine(e record.Entry) string {
	who := "-"
	if e.Container != nil {
		who = title(*e.Container)
	}
	line := fmt.Sprintf("%s  %-9s  %s  %s", e.Time.Local().Format(time.RFC3339), e.Event, who, auditDetail(e))
	return plaintext.Line(strings.TrimRight(line, " "))
}

func auditDetail(e record.Entry) string {
	switch {
	case e.Note != "":
		return e.Note
	case e.Denial != nil:
		return fmt.Sprintf("%s: %s", e.Denial.Kind, e.Denial.What)
	case e.Indicator != nil:
		return fmt.Sprintf("%s (%s): %s", e.Indicator.Pattern, e.Indicator.Severity, e.Indicator.Evidence)
	case e.Report != nil && strings.HasPrefix(e.Report.Reason, string(e.Report.Verdict)+" "):
		return e.Report.Reason
	case e.Report != nil:
		return fmt.Sprintf("%s: %s", e.Report.Verdict, e.Report.Reason)
	case e.Event == record.EventCreate && e.Container != nil:
		return e.Program + ", under the profile " + e.Container.Profile
	case e.Event == record.EventUpdate && e.Limits != nil:
		return fmt.Sprintf("memory %s, cpus %g, tasks %d", formatSize(e.Limits.Memory), float64(e.Limits.MilliCPUs)/1000, e.Limits.Tasks)
	}
	return e.Program
}
