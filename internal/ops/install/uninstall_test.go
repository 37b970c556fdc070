package install

import (
	"fmt"
	"hardened/internal/layout"
	"maps"
	"net"
	"os"
	"strings"
	"testing"
)

func TestUninstallSaysWhetherAReloadIsEnough(t *testing.T) {
	for content, want := range map[string]string{
		"": "restart docker", `{"a": 1}`: "restart docker",
		`{"runtimes": {}}`: "reload docker", `{"runtimes": {"c": {}}}`: "reload docker",
	} {
		o := machine(t, "docker", map[string]string{daemonJSON: content})
		do(t, Install, o)
		if next := do(t, Uninstall, o).Next; len(next) != 1 || !strings.Contains(next[0], want) {
			t.Errorf("%s: got %q", content, next)
		}
	}
}

func TestMonitorIsNamed(t *testing.T) {
	o := machine(t, "docker", map[string]string{layout.MonitorLock: ""})
	listener, err := net.Listen("unix", o.root+layout.MonitorSocket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if next := fmt.Sprint(do(t, Uninstall, o).Next); !strings.Contains(next, fmt.Sprint("kill ", os.Getpid())) {
		t.Errorf("got %s", next)
	}
}

func TestUninstallFromTheWrongFileChangesNothing(t *testing.T) {
	for _, engine := range Engines() {
		o := machine(t, engine, map[string]string{"/other": "{}"})
		do(t, Install, o)
		before := filesOf(o)
		for file, fails := range map[string]bool{"/typo": true, "/other": false} {
			o.EngineConfig = o.root + file
			if _, err := Uninstall(o); (err != nil) != fails || !maps.Equal(filesOf(o), before) {
				t.Errorf("%s, %s: got %v, and %q", engine, file, err, filesOf(o))
			}
		}
	}
}

func TestTheStarterConfigStaysWhileAnEngineUsesIt(t *testing.T) {
	o := machine(t, "docker", nil)
	do(t, Install, o)
	o.EngineConfig = o.root + "/second.json"
	do(t, Install, o)
	next := fmt.Sprint(do(t, Uninstall, o).Next)
	if filesOf(o)[layout.ConfigFile] == "" || !strings.Contains(next, daemonJSON+" still has") {
		t.Errorf("got %s, and %q", next, filesOf(o))
	}
}
