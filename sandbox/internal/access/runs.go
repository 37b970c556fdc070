package access

import (
	"context"
	"hardened/hooks/record"
	"hardened/sandbox"
	"slices"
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

// Run is [sandbox.Service.Run], and remembers how it went.
func (v *Request) Run(ctx context.Context, request sandbox.RunRequest, progress sandbox.Progress) (sandbox.Result, error) {
	result, err := v.ledger.service.Run(ctx, request, progress)
	if err != nil {
		return sandbox.Result{}, err
	}
	v.ledger.mu.Lock()
	defer v.ledger.mu.Unlock()
	if len(v.account.runs) == keptRuns {
		v.account.runs = v.account.runs[1:]
	}
	v.account.runs = append(v.account.runs, Run{
		Ended: time.Now().UTC(), Caller: v.Caller.Name, AuditID: result.AuditID, Language: result.Language,
		Outcome: result.Outcome, Verdict: result.Verdict, Summary: result.Explanation.Summary,
	})
	return result, nil
}

// Runs lists the latest that the caller sees, the newest first.
func (v *Request) Runs() []Run {
	runs := []Run{}
	v.ledger.mu.Lock()
	for owner, account := range v.ledger.accounts {
		if v.Caller.sees(owner) {
			runs = append(runs, account.runs...)
		}
	}
	v.ledger.mu.Unlock()
	slices.SortFunc(runs, func(a, b Run) int { return b.Ended.Compare(a.Ended) })
	return runs[:min(len(runs), keptRuns)]
}
