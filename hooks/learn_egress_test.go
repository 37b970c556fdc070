package hooks

import (
	"hardened/hooks/internal/learn"
	"hardened/hooks/record"
	"hardened/policy"
	"strings"
	"testing"
	"time"
)

func TestAProfilesRunsAreEachCountedOnce(t *testing.T) {
	dir, log, _ := sampleLog(t)
	run := func(id, profile string, unlisted policy.Unlisted) record.Report {
		report := record.NewReport(record.Container{ID: id, Profile: profile, Created: time.Now()}, record.Exited, "")
		report.Egress = record.Egress{Unlisted: unlisted, Reached: []record.Traffic{
			{Kind: record.TCP, Destination: id + ".example:443", Connections: 1, IsUnlisted: unlisted != ""},
		}}
		return report
	}
	begin := func(r record.Report) {
		must(t, log.Append(record.Entry{Event: record.EventUnlisted, Container: &r.Container, Traffic: &r.Reached[0]}))
	}
	end := func(r record.Report) {
		must(t, log.Append(record.Entry{Event: record.EventEnd, Container: &r.Container, Report: &r}))
	}
	end(run("old", "ci", policy.UnlistedRecord))
	since := time.Now()
	ending, other := run("twice", "ci", policy.UnlistedRecord), run("other", "web", policy.UnlistedRecord)
	for _, r := range []record.Report{run("twice", "ci", policy.UnlistedRecord), ending, other} {
		begin(r)
		end(r)
	}
	end(run("enforced", "ci", ""))
	begin(run("lost", "ci", policy.UnlistedRecord))

	reach, err := reachUnder(dir, "ci", since, []record.Report{ending, run("live", "ci", policy.UnlistedRecord)})
	must(t, err)
	under := &policy.Profile{Name: "ci", Network: policy.Network{Unlisted: policy.UnlistedRecord}}
	allowlist := learn.Allowlist{Name: "job", Reach: reach, Under: under, IsWholeProfile: true}
	text := allowlist.DropIn()
	const want = `allow = [
  "live.example:443",  # 1 connection that moved no bytes, and may have failed
  "lost.example:443",  # its counts were lost
  "twice.example:443", # 2 connections that moved no bytes, and may have failed
]`
	if reach.Runs != 3 || !strings.Contains(text, want) {
		t.Errorf("got:\n%s", text)
	}
	under.Network.Unlisted = "" // so only some containers recorded, and nothing says which of them was lost
	if text := allowlist.DropIn(); strings.Contains(text, "lost.example") || !strings.Contains(text, "CAUTION") {
		t.Errorf("got:\n%s", text)
	}
	_, err = reachUnder(dir, "default", time.Time{}, nil)
	if err == nil || !strings.Contains(err.Error(), "no record") {
		t.Errorf("with no runs, got %v", err)
	}
}

func TestOptionsOfLearnThatDoNotFit(t *testing.T) {
	job := []string{"job"}
	for want, options := range map[string]LearnOptions{
		"and not both":                {Name: "a", Profile: "ci", Containers: job},
		"no containers":               {Name: "a"},
		"does not go with containers": {Name: "a", Containers: job, Since: time.Now()},
		"own Docker network":          {Name: "Network", Profile: "ci"},
		"a group's name is":           {Name: "a]\nb", Profile: "ci"},
	} {
		if _, err := Learn(nil, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
