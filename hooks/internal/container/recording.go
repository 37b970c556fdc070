package container

import (
	"fmt"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/record"
	"hardened/internal/node/rootfile"
	"time"
)

// startRecording is for a container whose egress is built.
func (c *Container) startRecording(state *assess.State) error {
	if !c.spec.Task.IsRecorded {
		return nil
	}
	var baseline *record.Behaviour
	if file := c.spec.Profile.Baseline; file != "" {
		baseline = new(record.Behaviour)
		if _, isSaved := c.saved.Take("baseline", baseline); !isSaved {
			content, err := rootfile.ReadBaseline(file, behaviour.MaxBaselineSize)
			if err != nil {
				return err
			}
			*baseline, err = behaviour.ParseBaseline(content)
			if err != nil {
				return fmt.Errorf("the baseline %s: %w", file, err)
			}
			c.saved.Put("baseline", baseline)
		}
	}
	state.Record(behaviour.NewRecorder(c.egress[0], c.spec.Task.Mounts), baseline)
	return nil
}

func (c *Container) followPrograms() {
	for looks := time.Tick(time.Second); ; {
		select {
		case <-c.ended:
			return
		case <-looks:
			c.state.Throttle.Run(c.observePrograms)
		}
	}
}

func (c *Container) observePrograms() {
	if c.spec.Task.IsRecorded {
		c.withHost(c.readRecording)
		c.state.Decide(func(state *assess.State) { c.state.Save(state.Unsaved()...) })
	}
}

func (c *Container) readRecording() {
	recording := c.attachment.Recording
	seen, err := recording.Snapshot()
	since := map[int]time.Duration{}
	members, _ := c.cgroup.Members()
	for _, pid := range members {
		if slot, start, ok := recording.Process(pid); ok && (since[slot] == 0 || start < since[slot]) {
			since[slot] = start
		}
	}
	c.state.Locked(func(state *assess.State) {
		if err != nil {
			state.Lose("the monitor cannot read the kernel's record of its programs: " + err.Error())
		} else {
			state.ObservePrograms(c.host.Now(), seen, since)
		}
	})
}
