package hooks

import (
	"hardened/hooks/record"
	"hardened/internal/codes"
	"net"
	"strings"
)

// addTypedFields gives a report of the first release, which has only sentences, the typed fields that we go by.
// It is the only reader of a report's English. That release's words will never change.
func addTypedFields(report *record.Report) {
	for i, change := range report.Changes {
		if change.Field == "" && strings.HasPrefix(change.What, "dropped CAP_") {
			report.Changes[i].Subject = strings.TrimPrefix(change.What, "dropped ")
		}
	}
	for i, denial := range report.Denials {
		peer, isTCP := strings.CutSuffix(denial.What, " (tcp)")
		if denial.Code == "" && denial.Kind == record.NetworkDenial && isTCP {
			report.Denials[i].Code = codes.Address
			report.Denials[i].Subject, _, _ = net.SplitHostPort(peer)
		}
	}
}
