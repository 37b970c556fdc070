package node

import (
	"fmt"
	"hardened/hooks"
	"sync"
	"time"
)

// A check reads the whole log, so the rest after it is so many times as long as it took.
const restFactor = 20

// Audit is the outcome of a check of the audit log's hash chain.
type Audit struct {
	Checked  time.Time `json:"checked"`
	IsIntact bool      `json:"intact"`
	// Problem names the first break.
	Problem string `json:"problem,omitempty"`
	// Entries and Head, as SEQUENCE:HASH, are from the last check that passed.
	Entries int    `json:"entries"`
	Head    string `json:"head,omitempty"`
}

// auditor holds each check to the head that the one before found,
// and so also sees a log that was cut short or rewritten meanwhile.
type auditor struct {
	mu         sync.Mutex
	audit      *Audit
	intact     hooks.Chain
	isChecking bool
	due        time.Time
}

// latest starts a check if one is due, and does not wait for it.
func (a *auditor) latest() *Audit {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.isChecking && time.Now().After(a.due) {
		a.isChecking = true
		go a.check(a.intact)
	}
	return a.audit
}

func (a *auditor) check(earlier hooks.Chain) {
	began := time.Now()
	chain, err := verifySince(earlier)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.isChecking = false
	a.due = time.Now().Add(restFactor * time.Since(began))
	audit := Audit{Checked: began.UTC(), IsIntact: err == nil}
	if err == nil {
		a.intact = chain
	} else {
		audit.Problem = err.Error()
	}
	audit.Entries = a.intact.Entries
	audit.Head = headOf(a.intact)
	a.audit = &audit
}

func verifySince(earlier hooks.Chain) (hooks.Chain, error) {
	if earlier.Entries == 0 {
		return hooks.VerifyAudit()
	}
	chain, err := hooks.VerifyAudit(headOf(earlier))
	if err != nil {
		// Rotation may have retired that head while nobody was asking.
		if kept, err := hooks.VerifyAudit(); err == nil && kept.Sequence-uint64(kept.Entries) >= earlier.Sequence {
			return kept, nil
		}
	}
	return chain, err
}

func headOf(chain hooks.Chain) string {
	if chain.Entries == 0 {
		return ""
	}
	return fmt.Sprintf("%d:%s", chain.Sequence, chain.Head)
}
