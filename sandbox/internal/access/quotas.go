package access

import (
	"fmt"
	"hardened/sandbox"
	"maps"
	"sync"
)

// Share is the most that one submitter may have at once. Past it, the error is [sandbox.ErrBusy].
type Share struct{ Requests, Sandboxes int }

// AllRequests bounds those of all callers together, and so the memory that their bodies take.
func (s Share) AllRequests() int { return 4 * s.Requests }

// Quotas keeps what belongs to whom. The service itself knows nothing of callers.
type Quotas struct {
	service *sandbox.Service
	share   Share

	mu       sync.Mutex
	accounts map[Caller]*account
	owners   map[string]Caller // by sandbox
	requests int
}

type account struct {
	requests, creating int
	runs               []Run // the oldest first
}

// NewQuotas starts with nothing owned.
func NewQuotas(service *sandbox.Service, share Share) *Quotas {
	return &Quotas{service: service, share: share, accounts: map[Caller]*account{}, owners: map[string]Caller{}}
}

// accountOf needs the lock.
func (l *Quotas) accountOf(caller Caller) *account {
	if l.accounts[caller] == nil {
		l.accounts[caller] = &account{}
	}
	return l.accounts[caller]
}

// Admit begins a request. The caller closes the visit.
func (l *Quotas) Admit(caller Caller) (*Request, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	account := l.accountOf(caller)
	switch {
	case caller.Role == Operator: // who must be able to see a full service, and to clear it
	case account.requests >= l.share.Requests:
		return nil, fmt.Errorf("%w: you have %d requests under way, which is the most", sandbox.ErrBusy, account.requests)
	case l.requests >= l.share.AllRequests():
		return nil, fmt.Errorf("%w: the service has %d requests under way, and takes no more", sandbox.ErrBusy, l.requests)
	}
	account.requests++
	l.requests++
	return &Request{caller, l, account}, nil
}

// forgetDestroyed asks the service without the lock, since describing a sandbox may wait for the monitor.
func (l *Quotas) forgetDestroyed() {
	l.mu.Lock()
	gone := maps.Clone(l.owners)
	l.mu.Unlock()
	for _, box := range l.service.Sandboxes() {
		delete(gone, box.ID)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for id := range gone {
		delete(l.owners, id)
	}
}

// reserve holds a place for a sandbox that is about to be created, until settle.
func (l *Quotas) reserve(caller Caller) error {
	l.forgetDestroyed()
	l.mu.Lock()
	defer l.mu.Unlock()
	account := l.accountOf(caller)
	held := account.creating
	for _, owner := range l.owners {
		if owner == caller {
			held++
		}
	}
	if held >= l.share.Sandboxes && caller.Role != Operator {
		return fmt.Errorf("%w: you have %d sandboxes, which is the most; destroy one", sandbox.ErrBusy, held)
	}
	account.creating++
	return nil
}

// settle takes the id of the new sandbox, which is empty if there is none.
func (l *Quotas) settle(caller Caller, id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.accountOf(caller).creating--
	if id != "" {
		l.owners[id] = caller
	}
}

func (l *Quotas) ownerOf(id string) Caller {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.owners[id]
}
