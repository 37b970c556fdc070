package access

import (
	"hardened/hooks/record"
	"hardened/sandbox"
	"slices"
	"sync"
	"time"
)

const keptRuns = 100

// Run is what is remembered of one, which is neither its source nor its output.
type Run struct {
	Ended    time.Time       `json:"ended"`
	Caller   string          `json:"caller"`
	AuditID  string          `json:"audit_id,omitempty"`
	Language string          `json:"language,omitempty"`
	Outcome  sandbox.Outcome `json:"outcome"`
	Verdict  record.Verdict  `json:"verdict"`
	Summary  string          `json:"summary"`
}

// history has each caller's latest runs, the oldest first.
type history struct {
	mu   sync.Mutex
	runs map[Caller][]Run
}

func (h *history) add(caller Caller, result sandbox.Result) {
	h.mu.Lock()
	defer h.mu.Unlock()
	runs := h.runs[caller]
	runs = append(runs, Run{
		Ended: time.Now().UTC(), Caller: caller.Name, AuditID: result.AuditID, Language: result.Language,
		Outcome: result.Outcome, Verdict: result.Verdict, Summary: result.Explanation.Summary,
	})
	h.runs[caller] = runs[max(len(runs)-keptRuns, 0):]
}

func (h *history) seenBy(caller Caller) []Run {
	runs := []Run{}
	h.mu.Lock()
	for owner, own := range h.runs {
		if caller.sees(owner.asOwner()) {
			runs = append(runs, own...)
		}
	}
	h.mu.Unlock()
	slices.SortFunc(runs, func(a, b Run) int { return b.Ended.Compare(a.Ended) })
	return runs[:min(len(runs), keptRuns)]
}
