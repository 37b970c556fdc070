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

// write passes an entry on, with how many were left out before it, or else leaves it out.
// One that cannot be written costs nothing.
func (r *ration) write(entry record.Entry, to func(record.Entry) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pace == nil {
		r.pace = rate.NewLimiter(rate.Every(rationInterval), rationBurst)
	}
	if r.pace.Tokens() < 1 {
		r.skipped++
		return nil
	}
	entry.Note = strings.Trim(entry.Note+"; "+skippedRemark(r.skipped), "; ")
	if err := to(entry); err != nil {
		return err
	}
	r.pace.Allow()
	r.skipped = 0
	return nil
}

func (r *ration) remark() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return skippedRemark(r.skipped)
}

func skippedRemark(skipped int) string {
	if skipped == 0 {
		return ""
	}
	return fmt.Sprintf("%d routine entries of this container before this one are left out", skipped)
}

func (c *container) noteRoutine(entry record.Entry) {
	_ = c.routine.write(entry, func(entry record.Entry) error {
		c.record(entry)
		return nil
	})
}
