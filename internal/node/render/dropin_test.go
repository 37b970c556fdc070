package render

import (
	"hardened/hooks/record"
	"hardened/policy"
	"slices"
	"strings"
	"testing"
)

func permitting(what, key, item string) record.Denial {
	edit := policy.Edit{Key: key, Add: []string{`"` + item + `"`}}
	fix := policy.Fix{Edits: []policy.Edit{edit}, Profile: "default", Selector: "image:app", File: "exceptions.toml"}
	return record.Denial{Kind: record.DNSDenial, What: what, Count: 1, Fix: fix.Value()}
}

func reportWith(denials ...record.Denial) record.Report {
	report := record.NewReport(record.Container{ID: "job", Profile: "default"}, record.Exited, "exited with code 1")
	report.Denials = denials
	return report
}

// configIn returns the lines of a drop-in that are no comments.
func configIn(reports ...record.Report) string {
	isRemark := func(line string) bool { return line == "" || line[0] == '#' }
	return strings.Join(slices.DeleteFunc(strings.Split(DropIn(reports, false), "\n"), isRemark), "\n")
}

const heading = `[[exceptions.default."image:app"]]` + "\n"

func TestAContainersTextStaysInTheComments(t *testing.T) {
	const hostile = "x\n[profiles.default.permit]\r\nsyscalls = ['mount']\u2028\x1b[2J"
	report := reportWith(permitting(hostile, "network.allow", "db"), record.Denial{What: "old", Hint: hostile})
	report.Name = hostile
	if got := configIn(report); got != heading+`network.allow = ["db"]` {
		t.Errorf("got:\n%s", got)
	}
	if text := DropIn([]record.Report{report}, false); strings.ContainsAny(text, "\r\x1b\u2028") {
		t.Errorf("a terminal would act on %q", text)
	}
}

func TestARefusalWithNoFixIsNotTakenForSuccess(t *testing.T) {
	refusal := &policy.Refusal{What: "every container", Why: "x.toml:1 has a mistake"}
	text := DropIn([]record.Report{record.RefusedReport(record.Container{ID: "job"}, refusal)}, false)
	if !strings.Contains(text, refusal.Why) || !strings.Contains(text, "not mended here") {
		t.Errorf("got:\n%s", text)
	}
}

func TestSeveralContainersShareOneTable(t *testing.T) {
	db, cache := permitting("db", "network.allow", "db"), permitting("cache", "network.allow", "cache")
	got := configIn(reportWith(db), reportWith(), reportWith(cache, db))
	if got != heading+`network.allow = ["db", "cache"]` {
		t.Errorf("got:\n%s", got)
	}
}

func TestAbsentCallsArePermittedOnlyIfNothingElseWasDenied(t *testing.T) {
	report := reportWith()
	report.Absent = []record.Denial{permitting("vmsplice", "permit.syscalls", "vmsplice")}
	if got := configIn(report); got != heading+`permit.syscalls = ["vmsplice"]` {
		t.Errorf("alone, got:\n%s", got)
	}
	report.Denials = []record.Denial{permitting("db", "network.allow", "db")}
	if got := configIn(report); got != heading+`network.allow = ["db"]` {
		t.Errorf("beside a denial, got:\n%s", got)
	}
}

func TestAllowIsOfferedOnlyWhileAContainerRuns(t *testing.T) {
	denial := permitting("db", "network.allow", "db:5432")
	fix := denial.Fix.Get()
	fix.Allow = "db:5432"
	denial.Fix = fix.Value()
	report := reportWith(denial)
	for verdict, want := range map[record.Verdict]bool{record.Running: true, record.Exited: false} {
		report.Verdict = verdict
		if page := Report(report, false); strings.Contains(page, "hardened allow job db:5432") != want {
			t.Errorf("for a container that is %s:\n%s", verdict, page)
		}
	}
}
