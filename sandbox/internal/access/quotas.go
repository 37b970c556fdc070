package access

import (
	"cmp"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"sync"

	"golang.org/x/sync/semaphore"
)

// MaxLookUps bounds the calls of one kind that are under way for callers who are not yet known.
const MaxLookUps = 64

// Quota is the most that one submitter may have at once. Past it, the error is [hardened/sandbox.ErrBusy].
type Quota struct {
	Requests, Sandboxes int
	// Streams bounds an operator's too. Zero is [DefaultStreams].
	Streams int
}

// AllRequests bounds those of all callers together, and so the memory that their bodies take.
func (q Quota) AllRequests() int { return 4 * q.Requests }

// AllStreams bounds those of all callers together, and so the service's descriptors.
func (q Quota) AllStreams() int { return 4 * q.streams() }

func (q Quota) streams() int { return cmp.Or(q.Streams, DefaultStreams) }

// Quotas admits requests to a backend. It only counts, and calls nothing under its lock.
type Quotas struct {
	// Lasting and Tokens are set before the first request about a lasting sandbox.
	Lasting func(lasting.Owner) lasting.Backend
	Tokens  *Tokens
	// Node is set before the first request about it.
	Node Node

	backend Backend
	each    Quota
	history history
	lookUps *semaphore.Weighted

	mu       sync.Mutex
	requests map[Caller]int
	total    int
	// streams has an entry for each caller that has any. allStreams is their sum.
	streams    map[Caller]*streams
	allStreams int
}

// NewQuotas starts with no request under way.
func NewQuotas(backend Backend, each Quota) *Quotas {
	return &Quotas{
		backend: backend, each: each, history: history{runs: map[Caller][]Run{}},
		requests: map[Caller]int{}, streams: map[Caller]*streams{}, lookUps: semaphore.NewWeighted(MaxLookUps),
	}
}

// Admit begins a request. The caller closes it.
func (q *Quotas) Admit(caller Caller) (*Request, error) {
	request := q.newRequest(caller)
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
	request.hasSlot = true
	return request, nil
}

func (q *Quotas) newRequest(caller Caller) *Request {
	return &Request{Caller: caller, quotas: q, backend: q.backend, version: q.versionOf(caller)}
}

// Close ends the request.
func (r *Request) Close() {
	q := r.quotas
	q.mu.Lock()
	defer q.mu.Unlock()
	r.isClosed = true
	r.freeSlot()
	r.endStream()
}

// freeSlot needs the lock.
func (r *Request) freeSlot() {
	if r.hasSlot {
		r.hasSlot = false
		r.quotas.requests[r.Caller]--
		r.quotas.total--
	}
}
