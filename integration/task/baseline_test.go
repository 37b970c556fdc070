package task

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func deviations(report record.Report) string {
	var evidence []string
	for _, indicator := range report.Indicators {
		if indicator.Pattern == "baseline_deviation" {
			evidence = append(evidence, indicator.Evidence)
		}
	}
	return strings.Join(evidence, "\n")
}

func TestAHelperThatLeavesItsHabitsIsNamed(t *testing.T) {
	fixture.Outside.SetName("usual.example.com", rig.Server4)
	fixture.Outside.SetName("new.example.com", rig.Server4)
	const hosts = "network.allow = ['*.example.com:7']\n"
	// The shell does all that the helper is later caught at, so only a record of each program can tell.
	newRun := func(profile, helpersDeed string) *job {
		return shellJob(t, hosts+profile, `/bin/sh -c true; probe connect tcp new.example.com:7; probe call sync; echo >/etc/note
			convert connect tcp usual.example.com:7; convert fill buffered /tmp/$RANDOM 1; `+helpersDeed).install(rig.Probe, "/bin/convert")
	}
	file := filepath.Join(t.TempDir(), "baseline.json")
	trial := newRun(learning, "")
	check.OK(t, trial.run())
	check.Contains(t, learnFrom(trial, "--baseline", file), fmt.Sprintf("baseline = %q", file))
	watched := fmt.Sprintf("baseline = %q\n", file)

	slow := newRun(watched, "convert sleep 600000").start()
	for range 20 / rig.Slowdown() {
		report := newRun(watched, "").ends(record.Exited)
		check.Equal(t, "an ordinary run's deviations", deviations(report), "")
		check.Equal(t, "risk", report.Risk, record.LowRisk)
	}
	for deed, evidence := range map[string]string{
		"convert start /bin/sh -c true":                "convert started /bin/sh",
		"convert connect tcp new.example.com:7":        "convert reached new.example.com:7",
		"convert connect tcp " + rig.Other4 + ":77":    "convert tried to reach " + rig.Other4 + ":77",
		"sleep 1.1; convert lookup denied.example.org": "convert asked for denied.example.org",
		"convert fill buffered /etc/note 1":            "convert wrote in /etc",
		"convert call sync":                            "convert made new system calls: sync",
	} {
		report := newRun(watched, deed).ends(record.Exited)
		check.Contains(t, deviations(report), evidence)
		check.Equal(t, "risk", report.Risk, record.MediumRisk)
	}
	check.Eventually(t, "convert ran for ", func() string { return deviations(check.Must(rig.Why(slow.id))(t)) })
	newRun(watched+"detection.patterns = 1", "convert start /bin/sh -c 'sleep 60'").ends(record.PolicyViolation, "baseline_deviation")
}

func TestABaselineThatCannotBeUsedStopsCreate(t *testing.T) {
	file := filepath.Join(t.TempDir(), "baseline.json")
	try := func() rig.Result { return newJob(t, fmt.Sprintf("baseline = %q", file), "true").run() }
	check.Fails(t, try(), file, "missing")
	check.NoError(t, os.WriteFile(file, []byte(`{"version": 2}`), 0o644))
	check.Fails(t, try(), file, "its version is 2")
	check.NoError(t, os.Chmod(file, 0o666))
	check.Fails(t, try(), file, "writable by others")
}
