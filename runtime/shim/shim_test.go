package shim

import (
	"fmt"
	"hardened/internal/layout"
	"strings"
	"testing"
	"time"

	runc "github.com/containerd/containerd/api/types/runc/options"
	generic "github.com/containerd/containerd/api/types/runtimeoptions/v1"
	"github.com/containerd/typeurl/v2"
)

func TestOptionsThatWouldNotHoldAreRefused(t *testing.T) {
	for options, want := range map[any]string{
		&generic.Options{}: "<nil>", &runc.Options{NoPivotRoot: true, IoUid: 7}: "<nil>",
		&generic.Options{ConfigPath: "/a"}:                        "no runtime options",
		&generic.Options{ConfigBody: []byte("Profile = 'judge'")}: "no runtime options",
		&runc.Options{BinaryName: "hardened-judge"}:               "to pin a profile",
	} {
		given, err := typeurl.MarshalAnyToProto(options)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := readOptions(given); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: got %v", options, err)
		}
	}
}

func TestTheCgroupDriverIsToldByThePath(t *testing.T) {
	for path, want := range map[string]bool{
		"system.slice:docker:1": true, ":cri-containerd:1": true,
		"": false, "/docker/1": false, "/a.slice:b:c": false, "a:b:c": false,
	} {
		if isSystemdPath(path) != want {
			t.Errorf("%q: want %t", path, want)
		}
	}
}

func TestANameThatPinsNoClearProfileIsRefused(t *testing.T) {
	for _, name := range []string{
		"containerd-shim-hardened--v1", "containerd-shim-hardened-judge-v2", "containerd-shim-judge-v1",
	} {
		err := Run([]string{name, "-namespace", "n", "-id", "i", "start"}, nil)
		if err == nil || !strings.Contains(err.Error(), "to pin a profile") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if profile, _ := layout.ProfileOfShim(layout.ShimFor("a-v1")); profile != "a-v1" {
		t.Errorf("got %q", profile)
	}
}

func TestASavedTaskOfVersion1IsRead(t *testing.T) {
	got := readSavedTask("testdata")
	if got.PID != 42 || got.Code != 3 || !got.At.Equal(time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)) {
		t.Errorf("got %+v", got)
	}
	bundle := t.TempDir()
	saveTask(bundle, 7, exit{})
	if readSavedTask(bundle).PID != 7 || readSavedTask(bundle).Code != killed {
		t.Errorf("a task that had not exited: got %+v", readSavedTask(bundle))
	}
}
