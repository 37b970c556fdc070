package process

import (
	"bytes"
	"fmt"
	"time"
)

// complaintTime is how long runsc may take to exit once it has complained.
const complaintTime = 2 * time.Second

// withoutComplaint drops the line that runsc adds to a command's stderr when its kernel dies, which names no reason.
// It keeps such a line unless the process is then found killed.
func (p *Process) withoutComplaint(data []byte, wasKilled func() bool) []byte {
	start := bytes.LastIndex(data, fmt.Appendf(nil, "waiting on pid %d: ", p.child.PID))
	if start < 0 || bytes.Contains(bytes.TrimSpace(data[start:]), []byte("\n")) {
		return data
	}
	select {
	case <-p.ended.Done():
		if wasKilled() {
			return data[:start]
		}
	case <-time.After(complaintTime):
	}
	return data
}
