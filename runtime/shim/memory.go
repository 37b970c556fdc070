package shim

import (
	"hardened/hooks/record"
	"sync"

	"github.com/containerd/containerd/api/events"
	"github.com/sirupsen/logrus"
)

// oomWatch keeps a kill for memory from being reported twice, or after the task's exit.
type oomWatch struct {
	sync.Mutex
	reported uint64
	isOver   bool
}

func (t *task) watchMemory() {
	_, isV1 := t.container.CgroupFolders()["memory"]
	alarms, err := t.container.OOMKills()
	if err != nil {
		logrus.Warnf("kills for memory in %s are reported only when a process exits: %v", t.id, err)
		return
	}
	go func() {
		for range alarms {
			count, _ := t.container.OOMKillCount()
			if isV1 { // the alarm comes before the kill is counted
				count = max(count, 1)
			}
			t.reportUpTo(count, false)
		}
	}()
}

// reportMemoryKills comes before an exit, which may have outrun the alarm.
func (t *task) reportMemoryKills(p *process, e exit) {
	var count uint64
	if e.Code != 0 || p.isFirst() {
		var err error
		count, err = t.container.OOMKillCount()
		if err != nil && p.isFirst() && e.Code != 0 && t.verdict() == record.MemoryExceeded {
			count = 1 // systemd has removed the emptied cgroup with its counters
		}
	}
	t.reportUpTo(count, p.isFirst())
}

// reportUpTo waits until containerd has the event,
// since CRI learns of an exit by Wait and not by the event that follows.
func (t *task) reportUpTo(count uint64, isLast bool) {
	t.oom.Lock()
	defer t.oom.Unlock()
	if count > t.oom.reported && !t.oom.isOver {
		t.oom.reported = count
		<-t.events.send("oom", &events.TaskOOM{ContainerID: t.id})
	}
	t.oom.isOver = t.oom.isOver || isLast
}

func (t *task) verdict() record.Verdict {
	report, _ := t.why(t.id)
	return report.Verdict
}
