package monitor

import (
	"fmt"
	"hardened/hooks/record"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A container's denials and indicators are bounded by their own lists. Its execs, updates and refusals are not.
const (
	rationBurst    = 1000
	rationInterval = 10 * time.Second
)

// ration keeps one container's routine entries from pushing the records of others out of the log.
type ration struct {
	mu      sync.Mutex
	pace    *rate.Limiter
	skipped int
}

// admits reports whether an entry is to be written, and then adds to it how many were not.
func (r *ration) admits(entry *record.Entry) bool {
	r.mu.Lock()
	if r.pace == nil {
		r.pace = rate.NewLimiter(rate.Every(rationInterval), rationBurst)
	}
	isAdmitted := r.pace.Allow()
	if !isAdmitted {
		r.skipped++
	}
	r.mu.Unlock()
	if isAdmitted {
		entry.Note = strings.Trim(entry.Note+"; "+r.remark(), "; ")
	}
	return isAdmitted
}

func (r *ration) remark() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	skipped := r.skipped
	if r.skipped = 0; skipped == 0 {
		return ""
	}
	return fmt.Sprintf("%d routine entries of this container before this one are left out", skipped)
}

func (c *container) noteRoutine(entry record.Entry) {
	if c.routine.admits(&entry) {
		c.note(entry)
	}
}
