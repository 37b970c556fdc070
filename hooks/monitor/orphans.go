package monitor

import (
	"encoding/json"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/atomicfile"
	"hardened/internal/layout"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"
)

const registrationVersion = 1

// registration is what a monitor leaves for its successor, in case it dies with a container in its care.
type registration struct {
	Version   int              `json:"version"`
	Container record.Container `json:"container"`
	Cgroup    string           `json:"cgroup"`
	CgroupID  uint64           `json:"cgroup_id"`
	InitPID   int              `json:"init_pid"`
}

func (c *container) saveRegistration() error {
	content, err := json.Marshal(registration{registrationVersion, c.state.Container, c.cgroup.Dir.Name(), c.cgroup.ID, c.init.PID})
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(layout.Registrations, c.token+".json"), content, 0o600)
}

func (c *container) dropRegistration() {
	_ = os.Remove(filepath.Join(layout.Registrations, c.token+".json"))
}

func readRegistration(path string) (registration, error) {
	var r registration
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &r)
	}
	return r, err
}

// endOrphans kills the containers of a monitor that died, but for those with some tokens. Their
// seccomp listeners are lost, and a container that nobody can watch must not run on.
func (m *monitor) endOrphans(spared []string) {
	paths, _ := filepath.Glob(filepath.Join(layout.Registrations, "*.json"))
	for _, path := range paths {
		if slices.Contains(spared, strings.TrimSuffix(filepath.Base(path), ".json")) {
			continue
		}
		r, err := readRegistration(path)
		if err != nil {
			m.record(record.Entry{Event: record.EventMonitor, Note: "cannot read the registration " + path + ": " + err.Error()})
		} else {
			report := record.NewReport(r.Container, record.MonitorLost, "the monitor died, and no container runs on without one")
			if err := r.kill(lastWord(report)); err != nil {
				logrus.Errorf("kill the orphan %s: %v", r.Container.ID, err)
				continue
			}
			m.record(record.Entry{Event: record.EventEnd, Container: &r.Container, Report: &report})
		}
		_ = os.Remove(path)
	}
}

func (r registration) kill(lastWord string) error {
	cgroup, err := proc.OpenCgroup(r.Cgroup)
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer cgroup.Close()
	if cgroup.ID != r.CgroupID {
		return nil // a later cgroup of the same name
	}
	if members, _ := cgroup.Members(); slices.Contains(members, r.InitPID) {
		if process, err := proc.OpenProcess(r.InitPID); err == nil {
			defer process.Close()
			defer process.Say(lastWord)
		}
	}
	return cgroup.Kill()
}
