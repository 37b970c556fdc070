package container

import (
	"bytes"
	"encoding/json"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/internal/notify"
	"hardened/hooks/record"
	"os"
	"testing"
)

func TestWhatVersion1KeptOpensWhole(t *testing.T) {
	var saved struct {
		Registration      savedRegistration
		Listener          notify.Listener
		Progress          assess.Progress
		Findings          assess.Findings
		Programs          behaviour.State
		Command, Launcher json.RawMessage // the package execs opens these
	}
	content, _ := os.ReadFile("../../monitor/testdata/kept-v1.json")
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&saved); err != nil || saved.Progress.Verdict != record.Timeout {
		t.Errorf("got %+v, %v", saved, err)
	}
}
