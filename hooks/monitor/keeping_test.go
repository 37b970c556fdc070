package monitor

import (
	"encoding/json"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/record"
	"os"
	"strings"
	"testing"
)

func TestWhatVersion1KeptOpensWhole(t *testing.T) {
	var kept struct {
		Registration keptRegistration
		Listener     listener
		Command      keptCommand
		Launcher     keptLauncher
		Progress     assess.Progress
		Findings     assess.Findings
		Programs     behaviour.State
	}
	content, _ := os.ReadFile("testdata/kept-v1.json")
	decoder := json.NewDecoder(strings.NewReader(string(content)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&kept); err != nil || kept.Command.ticket().scope != "test" || kept.Progress.Verdict != record.Timeout {
		t.Errorf("got %+v, %v", kept, err)
	}
}
