// Package sandbox tests the sandbox service and its command on the real kernel, with the machine's own C compiler and shell.
package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"hardened/runtime"
	"hardened/sandbox"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func init() { runtime.Init() }

func TestMain(m *testing.M) {
	rig.Enter("rig")
	// The service runs in this process, and looks for the monitor beside it.
	self, _ := os.Executable()
	err := os.Symlink(rig.Monitor, filepath.Join(filepath.Dir(self), layout.MonitorProgram))
	if !errors.Is(err, fs.ErrExist) {
		rig.OrExit(err)
	}
	os.Exit(m.Run())
}

// service is one that must leave nothing behind when its test ends.
type service struct {
	*sandbox.Service
	t      *testing.T
	config string
}

func writeConfig(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	check.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func newService(t *testing.T, config string) service     { return start(t, config, false) }
func newWarmService(t *testing.T, config string) service { return start(t, config, true) }

func start(t *testing.T, config string, isWarm bool) service {
	t.Helper()
	path := writeConfig(t, config)
	s, err := sandbox.New(t.Context(), sandbox.Options{ConfigFile: path, Warm: isWarm})
	check.NoError(t, err)
	t.Cleanup(func() {
		check.NoError(t, s.Close())
		check.NoError(t, rig.Await(nothingIsLeft))
	})
	return service{s, t, path}
}

func nothingIsLeft() error {
	var left []string
	for _, pattern := range []string{layout.StateDir + "-sandbox/*", layout.Registrations + "/*", "/sys/fs/cgroup/hardened-sandbox-*", "/sys/fs/cgroup/*/hardened-sandbox-*"} {
		matches, _ := filepath.Glob(pattern)
		left = append(left, matches...)
	}
	mounts, _ := os.ReadFile("/proc/self/mounts")
	// The private host has mounted this one itself.
	mounts = bytes.Replace(mounts, []byte(" "+layout.RecordsDir+"-sandbox "), nil, 1)
	if bytes.Contains(mounts, []byte("hardened-sandbox")) {
		left = append(left, "a mount")
	}
	if left = append(left, sandboxProcesses()...); len(left) > 0 {
		return fmt.Errorf("left behind: %q", left)
	}
	return nil
}

// sandboxProcesses lists those with a sandbox's user, zombies included, and the relays of their output.
func sandboxProcesses() (processes []string) {
	for line := range strings.Lines(rig.Run("ps", "-e", "-o", "uid:10=,args=").Stdout) {
		if fields := strings.Fields(line); len(fields[0]) == 10 || len(fields) > 2 && fields[2] == "relay" {
			processes = append(processes, line)
		}
	}
	return processes
}

func (s service) run(request sandbox.RunRequest) sandbox.Result {
	s.t.Helper()
	result, err := s.Run(s.t.Context(), request, sandbox.Progress{})
	check.NoError(s.t, err)
	return result
}

func (s service) awaitWarm() {
	s.t.Helper()
	check.NoError(s.t, rig.Await(func() error {
		profiles, err := s.Profiles()
		for _, p := range profiles {
			if p.Name == "judge" && p.Warm > 0 {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("the pool has %+v", profiles))
	}))
}

// session is a sandbox that has the probe.
type session struct {
	service
	id string
}

func (s service) create(confinement sandbox.Confinement) session {
	s.t.Helper()
	created, err := s.Create(s.t.Context(), confinement)
	check.NoError(s.t, err)
	probe, err := os.Open(rig.Probe)
	check.NoError(s.t, err)
	defer probe.Close()
	check.NoError(s.t, s.PutFile(created.ID, "probe", probe))
	return session{s, created.ID}
}

func (s service) under(profile string) session {
	return s.create(sandbox.Confinement{Profile: profile})
}

func (s session) exec(command ...string) sandbox.Result {
	s.t.Helper()
	result, err := s.Exec(s.t.Context(), s.id, sandbox.ExecRequest{Command: command}, sandbox.Progress{})
	check.NoError(s.t, err)
	return result
}

func (s session) shell(script string) string {
	s.t.Helper()
	result := s.exec("sh", "-c", script)
	return strings.TrimSpace(result.Stdout + result.Stderr)
}

func (s session) probe(args string) string {
	s.t.Helper()
	return strings.TrimSpace(s.exec(strings.Fields("./probe " + args)...).Stdout)
}

func inC(source string) sandbox.RunRequest {
	const headers = "#include <assert.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <sys/socket.h>\n#include <unistd.h>\n"
	return sandbox.RunRequest{Language: "c", Source: headers + source}
}

// firstLine is that of inC's source.
const firstLine = 7

func inShell(source string) sandbox.RunRequest {
	return sandbox.RunRequest{Language: "shell", Source: source}
}

func expect(t *testing.T, result sandbox.Result, outcome sandbox.Outcome, verdict record.Verdict) {
	t.Helper()
	if result.Outcome != outcome || result.Verdict != verdict {
		t.Fatalf("want %s and %s, got %.2000s", outcome, verdict, fmt.Sprintf("%+v", result))
	}
}

func expectEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("want %#v, got %#v", want, got)
	}
}

func expectError(t *testing.T, err, kind error, part string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
		t.Errorf("want %q with %q, got %v", kind, part, err)
	}
}

func why(t *testing.T, id string) record.Report {
	t.Helper()
	report, err := hooks.Why(id)
	check.NoError(t, err)
	return report
}
