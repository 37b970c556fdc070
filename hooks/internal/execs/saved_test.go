package execs

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
)

func TestWhatVersion1KeptOpensWhole(t *testing.T) {
	var saved struct {
		Command  savedCommand
		Launcher savedLauncher
		// The package container opens these.
		Registration, Listener, Progress, Findings, Programs json.RawMessage
	}
	content, _ := os.ReadFile("../../monitor/testdata/kept-v1.json")
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&saved); err != nil || saved.Command.Scope != "test" {
		t.Errorf("got %+v, %v", saved, err)
	}
}
