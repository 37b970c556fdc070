package main

import (
	"hardened/hooks/record"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestATimeMayHaveDays(t *testing.T) {
	for text, hours := range map[string]time.Duration{
		"1d": 24, "2 Days": 48, "1d12h": 36, "0.5d": 12, "3h": 3,
		"0d": 0, "-1d": 0, "d": 0, "1dd": 0, "1d5": 0, "999999d": 0, "1": 0,
	} {
		if got, err := parseTime(text); got != hours*time.Hour || (err != nil) != (hours == 0) {
			t.Errorf("%q is %v: %v", text, got, err)
		}
	}
}

func TestALineThatIsNoMessageIsAnsweredAndTheNextIsPassedOn(t *testing.T) {
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	longest := strings.Repeat(" ", mcp.DefaultMaxLineLength-len(ping)-1) + ping
	for _, c := range []struct {
		line, answer string
		pings        int
	}{
		{"hello", `"code":-32700`, 1},
		{`{"jsonrpc":`, `"code":-32700`, 1},
		{"{}", `"code":-32600`, 1},
		{"[" + ping + "]", `"code":-32600`, 1},
		{" " + longest, "16 MiB", 1},
		{"\r", "", 1},
		{"\ufeff" + ping + " \r", "", 2},
		{longest, "", 2},
	} {
		var passed, answers strings.Builder
		_ = passMessages(strings.NewReader(c.line+"\n"+ping), &passed, &answers)
		isAnswered := strings.Contains(answers.String(), c.answer) && (answers.Len() == 0) == (c.answer == "")
		if !isAnswered || passed.String() != strings.Repeat(ping+"\n", c.pings) {
			t.Errorf("%.50q passes %.200q, and gets %q", c.line, passed.String(), answers.String())
		}
	}
}

func TestAReportHasTheHeldConnections(t *testing.T) {
	var report record.Report
	report.ID, report.Waiting = "abc", []record.Request{{Destination: "a.test:443", Until: time.Now().Add(time.Minute)}}
	got := strings.Join(linesOf(report), "\n")
	if !strings.Contains(got, "held: a.test:443") || !strings.Contains(got, "hardened allow abc a.test:443") {
		t.Error(got)
	}
}
