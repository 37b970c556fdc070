package guides

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	programsDir = "/usr/local/bin"
	// keepsRunning ends a command that the reader leaves in one terminal, until the section undoSection.
	keepsRunning = "# leave this running"
	undoSection  = "Undo it"
)

// The tests are root, and the programs are built. There is no systemd, so systemctl leaves its words for the test.
const shell = `set -o pipefail
exec 2>&1
sudo() { "$@"; }
make() { command make --no-print-directory -C "$REPOSITORY" --assume-old=build "$@"; }
systemctl() { echo "$*" >systemctl; }
`

// machine is the private host as a page's reader finds it: hardened is neither installed nor running.
type machine struct {
	t *testing.T
	// services has what systemctl does, by its arguments.
	services map[string]func() error
	// values are those that were last printed in place of the pages' samples.
	values  map[string]string
	servers []*rig.Daemon
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("REPOSITORY", rig.Repository)
	t.Setenv("PATH", programsDir+":"+os.Getenv("PATH"))
	layers := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", programsDir, t.TempDir(), t.TempDir())
	check.NoError(t, unix.Mount("overlay", programsDir, "overlay", 0, layers))
	m := &machine{t: t, services: map[string]func() error{}, values: map[string]string{}}
	t.Cleanup(func() {
		m.stopServers()
		if rig.MonitorPID() != 0 {
			check.StopMonitor(t, syscall.SIGTERM)
		}
		check.NoError(t, unix.Unmount(programsDir, unix.MNT_DETACH))
		for _, dir := range []string{layout.ConfigDir, layout.RecordsDir, "/etc/docker"} {
			check.OK(t, rig.Run("find", dir, "-mindepth", "1", "-delete"))
		}
	})
	return m
}

func (m *machine) follow(steps []step) {
	m.t.Helper()
	if len(steps) == 0 {
		m.t.Fatal("the page has no steps")
	}
	for _, s := range steps {
		if s.section == undoSection {
			m.stopServers()
		}
		switch {
		case s.file != "":
			check.NoError(m.t, os.WriteFile(s.file, []byte(s.text), 0o644))
		case strings.HasSuffix(s.command, keepsRunning):
			m.serve(s)
		default:
			m.run(s)
		}
	}
}

// run checks a command's output if the page shows any, and otherwise that it succeeds.
func (m *machine) run(s step) {
	m.t.Helper()
	command := s.command
	for sample, value := range m.values {
		command = strings.ReplaceAll(command, sample, value)
	}
	result := rig.Run("bash", "-c", shell+command)
	m.t.Logf("$ %s\n%s", command, result.Stdout)
	values, ok := match(s.text, result.Stdout)
	switch {
	case s.text == "" && result.Code != 0:
		m.t.Fatalf("that command exited with %d", result.Code)
	case s.text != "" && !ok:
		m.t.Errorf("for that command, the page shows:\n%s", s.text)
	}
	maps.Copy(m.values, values)
	m.runSystemctl()
}

func (m *machine) runSystemctl() {
	m.t.Helper()
	words, err := os.ReadFile("systemctl")
	if err != nil {
		return
	}
	check.NoError(m.t, os.Remove("systemctl"))
	act := m.services[strings.TrimSpace(string(words))]
	if act == nil {
		m.t.Fatalf("this machine cannot do systemctl %s", words)
	}
	check.NoError(m.t, act())
}

// serve starts a command, and waits until it has printed what the page shows.
func (m *machine) serve(s step) {
	m.t.Helper()
	output := filepath.Join(m.t.TempDir(), "output")
	cmd := exec.Command("bash", "-c", `exec >"$0" 2>&1 `+strings.TrimPrefix(s.command, "sudo "), output)
	server, err := rig.StartDaemon(cmd, func() error {
		printed, _ := os.ReadFile(output)
		if _, ok := match(s.text, strings.TrimSpace(string(printed))); !ok {
			return fmt.Errorf("it printed:\n%s\nand the page shows:\n%s", printed, s.text)
		}
		return nil
	})
	check.NoError(m.t, err)
	m.servers = append(m.servers, server)
}

func (m *machine) stopServers() {
	for _, server := range m.servers {
		server.Stop()
	}
	m.servers = nil
}

// checkUndone checks that a guide's last section has left no program, monitor or drop-in.
func (m *machine) checkUndone() {
	m.t.Helper()
	check.Eventually(m.t, "monitor 0", func() string { return fmt.Sprint("monitor ", rig.MonitorPID()) })
	for _, pattern := range []string{programsDir + "/*hardened*", layout.ConfigDir + "/conf.d/*"} {
		left := check.Must(filepath.Glob(pattern))(m.t)
		check.Equal(m.t, "what is left", strings.Join(left, " "), "")
	}
}
