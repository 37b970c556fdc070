package access

import (
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"sync"
)

// Quota is the most that one submitter may have at once. Past it, the error is [hardened/sandbox.ErrBusy].
type Quota struct{ Requests, Sandboxes int }

// AllRequests bounds those of all callers together, and so the memory that their bodies take.
func (q Quota) AllRequests() int { return 4 * q.Requests }

// Quotas admits requests to a backend. It only counts, and calls nothing under its lock.
type Quotas struct {
	// Lasting and Tokens are set before the first request about a lasting sandbox.
	Lasting func(lasting.Owner) lasting.Backend
	Tokens  *Tokens

	backend Backend
	each    Quota
	history history

	mu       sync.Mutex
	requests map[Caller]int
	total    int
}

// NewQuotas starts with no request under way.
func NewQuotas(backend Backend, each Quota) *Quotas {
	return &Quotas{backend: backend, each: each, history: history{runs: map[Caller][]Run{}}, requests: map[Caller]int{}}
}

// Admit begins a request. The caller closes it.
func (q *Quotas) Admit(caller Caller) (*Request, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case caller.Role == Operator: // who must be able to see a full service, and to clear it
	case q.requests[caller] >= q.each.Requests:
		return nil, errkind.Busy.Errorf("you have %d requests under way, which is the most", q.requests[caller])
	case q.total >= q.each.AllRequests():
		return nil, errkind.Busy.Errorf("the service has %d requests under way, and takes no more", q.total)
	}
	q.requests[caller]++
	q.total++
	return &Request{caller, q, q.backend}, nil
}

// Close ends the request.
func (r *Request) Close() {
	q := r.quotas
	q.mu.Lock()
	defer q.mu.Unlock()
	q.requests[r.Caller]--
	q.total--
}
