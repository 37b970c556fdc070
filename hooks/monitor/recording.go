package monitor

import (
	"fmt"
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/notify"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/node/rootfile"
	"time"
)

// startRecording is for a container whose egress is built.
func (c *container) startRecording() error {
	if !c.task.IsRecorded {
		return nil
	}
	var baseline *record.Behaviour
	if file := c.state.Profile.Baseline; file != "" {
		baseline = new(record.Behaviour)
		if _, isKept := c.saved.Take("baseline", baseline); !isKept {
			content, err := rootfile.ReadBaseline(file, behaviour.MaxBaselineSize)
			if err != nil {
				return err
			}
			if *baseline, err = behaviour.ParseBaseline(content); err != nil {
				return fmt.Errorf("the baseline %s: %w", file, err)
			}
			c.saved.Put("baseline", baseline)
		}
	}
	c.state.Record(behaviour.NewRecorder(c.egress, c.task.Mounts), baseline)
	return nil
}

func (c *container) followPrograms() {
	for looks := time.Tick(time.Second); ; {
		select {
		case <-c.ended:
			return
		case <-looks:
			c.throttle.run(c.observePrograms)
		}
	}
}

func (c *container) observePrograms() {
	if c.task.IsRecorded {
		c.apply(func() { c.readRecording(c.attachment.Recording); c.keepPrograms() })
	}
}

func (c *container) readRecording(recording *bpf.Recording) {
	seen, err := recording.Snapshot()
	if err != nil {
		c.state.Lose("the monitor cannot read the kernel's record of its programs: " + err.Error())
		return
	}
	since := map[int]time.Duration{}
	members, _ := c.cgroup.Members()
	for _, pid := range members {
		if slot, start, ok := recording.Process(pid); ok && (since[slot] == 0 || start < since[slot]) {
			since[slot] = start
		}
	}
	c.state.ObservePrograms(now(), seen, since)
}

func (c *container) recordWrite(thread int, write notify.Write) {
	slot, _, ok := c.attachment.Recording.Process(thread)
	if !ok {
		slot, _, ok = c.attachment.Recording.Process(proc.ProcessOf(thread))
	}
	if ok {
		c.locked(func() {
			c.state.Wrote(slot, behaviour.Write{File: write.File, Fills: write.Fills, IsFolder: write.IsFolder})
		})
	}
}
