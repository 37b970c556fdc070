package container

import (
	"encoding/json"
	"hardened/hooks/internal/execs"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/atomicfile"
	"hardened/internal/jsonfile"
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

func (c *Container) registrationPath() string { return filepath.Join(c.node.dir, c.token+".json") }

func (c *Container) writeRegistration() error {
	content, err := json.Marshal(registration{registrationVersion, c.who, c.cgroup.Dir.Name(), c.cgroup.ID, c.init.PID})
	if err != nil {
		return err
	}
	return atomicfile.Write(c.registrationPath(), content, 0o600)
}

// EndOrphans kills the containers of a monitor that died, unless the keeper has them. Their
// seccomp listeners are lost, and a container that nobody can watch must not run on.
func (n *Node) EndOrphans() { n.endOrphans(n.store.Owners(bucketPrefix)) }

func (n *Node) endOrphans(spared []string) {
	paths, _ := filepath.Glob(filepath.Join(n.dir, "*.json"))
	for _, path := range paths {
		if slices.Contains(spared, strings.TrimSuffix(filepath.Base(path), ".json")) {
			continue
		}
		var r registration
		if err := jsonfile.Read(path, &r); err != nil {
			n.Note("cannot read the registration " + path + ": " + err.Error())
		} else {
			const reason = "the monitor died, and no container runs on without one"
			report := record.NewReport(r.Container, record.MonitorLost, reason)
			if err := r.kill(execs.KillNotice(report.Verdict, reason)); err != nil {
				logrus.Errorf("kill the orphan %s: %v", r.Container.ID, err)
				continue
			}
			n.Record(record.Entry{Event: record.EventEnd, Container: &r.Container, Report: &report})
		}
		_ = os.Remove(path)
	}
}

func (r registration) kill(notice string) error {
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
			defer process.WriteStderr(notice)
		}
	}
	return cgroup.Kill()
}
