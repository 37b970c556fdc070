package faults

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/node/monitorapi"
	"strings"
	"testing"
)

const patient = "detection.patterns = 100" // or a flood would soon be killed for what it is

func TestAFloodHidesNoFatalCallAndFillsNoLog(t *testing.T) {
	setProfile(t, patient)
	for _, flood := range []string{"probe pester calls 100000", "probe pester connections 1000000 " + rig.Other4, "probe pester names 1000000", "while :; do /bin/true; done"} {
		flooder := newBox(t, fmt.Sprintf("for i in 1 2; do %s & done; %s", flood, onCue("probe call init_module; sleep 3600"))).start()
		if !strings.Contains(flood, "true") {
			check.NoError(t, rig.Await(func() error {
				var denied uint64
				for _, denial := range flooder.report().Denials {
					denied += denial.Count
				}
				if denied < uint64(rounds(300, 8000)) {
					return fmt.Errorf("%s: only %d denials", flood, denied)
				}
				return nil
			}))
		}
		neighbour := newBox(t, "{ probe mount; probe connect tcp "+allowed+"; } >/root/out; probe call init_module; sleep 3600").start()
		neighbour.verdict(record.PolicyViolation)
		check.Equal(t, "what its neighbour met", neighbour.out(), "EPERM\nok")
		check.Equal(t, "its neighbour's denials", neighbour.deniedTimes("mount"), 1)
		flooder.cue()
		check.Contains(t, flooder.verdict(record.PolicyViolation).Reason, "init_module")
		entries := len(strings.Fields(eventsOf(t, flooder.id)))
		if t.Logf("%s: %d entries", flood, entries); entries > 200 {
			t.Error("that is too many")
		}
	}
}

// The monitor is asked as the runtime would ask it, only faster.
func TestAFloodOfExecsFillsNoLog(t *testing.T) {
	const execs = 5000
	setProfile(t, patient)
	b := newBox(t, idle).start()
	token := b.token()
	for range execs {
		check.Must(monitorapi.Call(monitorapi.Request{Operation: monitorapi.Exec, Token: token, Program: "true"}))(t)
	}
	b.exec("probe call init_module")
	check.Equal(t, "execs in its report", b.verdict(record.PolicyViolation).Usage.Execs, execs+1)
	if entries := len(strings.Fields(eventsOf(t, b.id))); entries > 1100 {
		t.Errorf("it has %d entries", entries)
	}
	check.Contains(t, check.OK(t, hardened("audit --json")), "routine entries of this container before this one are left out")
}
