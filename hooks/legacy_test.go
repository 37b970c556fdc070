package hooks

import (
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/node/render"
	"slices"
	"strings"
	"testing"
)

func TestAnOldReportStillListsItsDroppedCapabilities(t *testing.T) {
	report, err := why(fixture, "ab02", noneLive)
	must(t, err)
	addTypedFields(&report)
	if text := render.Report(report, false); !strings.Contains(text, "CAP_NET_RAW, CAP_MKNOD") {
		t.Error(text)
	}
}

func TestOnlyAnOldDenialIsReadByItsWords(t *testing.T) {
	denials := []record.Denial{
		{Kind: record.NetworkDenial, What: "[2001:db8::1]:80 (tcp)"},
		{Kind: record.NetworkDenial, What: "db:5432 (tcp)", Code: codes.Connection, Subject: "db"},
		{Kind: record.NetworkDenial, What: "192.0.2.1:123 (udp)"},
		{Kind: record.WriteDenial, What: "/a:1 (tcp)"},
	}
	want := slices.Clone(denials)
	want[0].Code = codes.Address
	want[0].Subject = "2001:db8::1"
	addTypedFields(&record.Report{Denials: denials})
	if !slices.Equal(denials, want) {
		t.Errorf("got %+v", denials)
	}
}
