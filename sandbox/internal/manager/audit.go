package manager

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"time"

	"github.com/sirupsen/logrus"
)

// useInterval is how often the audit log hears that a caller still uses another's sandbox.
const useInterval = time.Minute

// note tells the audit log what the caller has done with a sandbox. The monitor knows only whose that is.
func (v view) note(s *sandbox, action string) {
	role := "submitter"
	if v.owner.IsOperator {
		role = "operator"
	}
	_, err := monitorapi.Call(monitorapi.Request{
		Operation: monitorapi.NoteCall, Reason: fmt.Sprintf("the %s %s %s", role, v.owner.Name, action),
		Container: record.Container{ID: s.ID, Profile: s.Profile, Owner: s.Owner.Name},
	})
	if err != nil {
		logrus.Warnf("it is not on record that %s %s in the sandbox %s: %v", v.owner.Name, action, s.ID, err)
	}
}

// noteUse is for the processes, files and ports of a sandbox that is not the caller's.
func (v view) noteUse(s *sandbox) {
	if v.owner == s.Owner {
		return
	}
	v.mu.Lock()
	isDue := time.Since(s.notedUses[v.owner]) > useInterval
	if isDue {
		s.notedUses[v.owner] = time.Now()
	}
	v.mu.Unlock()
	if isDue {
		v.note(s, "used its processes, files or ports")
	}
}
