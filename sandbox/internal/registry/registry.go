// Package registry holds the sandboxes that callers have created, with their owners, and removes those left idle.
// It calls no sandbox under its lock, so one that is slow holds up only its own callers.
package registry

import (
	"context"
	"hardened/policy"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/instance"
	"maps"
	"slices"
	"sync"
	"time"
)

// Owner is who creates a sandbox. The zero value is the service's own program, which has no quota.
type Owner struct {
	Name string
	// Caller is the name that the audit log has.
	Caller string
	// Quota is how many sandboxes it may have at once, unless that is zero.
	Quota int
}

type ownerKey struct{}

// WithOwner returns a context under which the sandboxes that are created are that owner's.
func WithOwner(ctx context.Context, owner Owner) context.Context {
	return context.WithValue(ctx, ownerKey{}, owner)
}

// OwnerOf returns the one that [WithOwner] has set.
func OwnerOf(ctx context.Context) Owner {
	owner, _ := ctx.Value(ownerKey{}).(Owner)
	return owner
}

// NotFound is the error for a sandbox that is gone, and equally for one that its caller may not see.
func NotFound(id string) error {
	return errkind.NotFound.Errorf("there is no sandbox %.64q; one that is idle for sandbox.idle_time is removed", id)
}

// Registry is safe for concurrent use.
type Registry struct {
	// unremoved counts the entries until their removal has finished.
	unremoved sync.WaitGroup

	mu      sync.Mutex
	entries map[string]*Entry
	// slots counts by owner the entries, and the sandboxes that are being made. allSlots is their sum.
	slots    map[string]int
	allSlots int
}

// New returns an empty registry. The caller closes it.
func New() *Registry { return &Registry{entries: map[string]*Entry{}, slots: map[string]int{}} }

// Create makes a sandbox for the context's owner, if the config and the owner's quota leave room for it.
func (r *Registry) Create(
	ctx context.Context, config policy.Sandbox, makeSandbox func() (instance.Instance, error),
) (*Entry, error) {
	owner := OwnerOf(ctx)
	if err := r.reserve(owner, config.Sandboxes); err != nil {
		return nil, err
	}
	sandbox, err := makeSandbox()
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.release(owner.Name)
		return nil, err
	}
	id := sandbox.ID()
	e := &Entry{Instance: sandbox, Owner: owner.Name, Created: time.Now().UTC(), idleTime: config.IdleTime}
	e.life, e.end = context.WithCancel(context.Background())
	go e.watch()
	r.unremoved.Add(1)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries[id] = e
	e.idle = time.AfterFunc(e.idleTime, func() { _ = r.remove(id, func(e *Entry) { e.RemoveIdle(e.idleTime) }) })
	return e, nil
}

func (r *Registry) reserve(owner Owner, most int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	held := r.slots[owner.Name]
	if owner.Quota > 0 && held >= owner.Quota {
		return errkind.Busy.Errorf("you have %d sandboxes, which is the most; destroy one", held)
	}
	if r.allSlots >= most {
		return errkind.Busy.Errorf("there are %d sandboxes, which is the most; destroy one, or try again later", most)
	}
	r.slots[owner.Name]++
	r.allSlots++
	return nil
}

// release needs the lock.
func (r *Registry) release(owner string) {
	r.slots[owner]--
	r.allSlots--
}

// Get does not keep a sandbox from being idle.
func (r *Registry) Get(id string) (*Entry, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.entries[id]; e != nil {
		return e, nil
	}
	return nil, NotFound(id)
}

// List returns the oldest first.
func (r *Registry) List() []*Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.entries), func(a, b *Entry) int { return a.Created.Compare(b.Created) })
}

// Use keeps a sandbox from being idle, or gone, while a function runs. The context ends if it is removed.
func (r *Registry) Use(ctx context.Context, id string, function func(context.Context, *Entry) error) error {
	r.mu.Lock()
	e := r.entries[id]
	if e == nil {
		r.mu.Unlock()
		return NotFound(id)
	}
	e.calls.Add(1)
	e.users++
	e.idle.Stop()
	r.mu.Unlock()
	defer r.leave(id, e)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := context.AfterFunc(e.life, func() { cancel(errkind.Ended.Errorf("the sandbox was destroyed")) })
	defer stop()
	return function(ctx, e)
}

func (r *Registry) leave(id string, e *Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e.users--
	if e.users == 0 && r.entries[id] == e {
		e.idle.Reset(e.idleTime)
	}
	e.calls.Done()
}

// Remove frees a sandbox's slot at once, ends the calls that use it, and then removes it.
func (r *Registry) Remove(id string) error { return r.remove(id, (*Entry).Remove) }

func (r *Registry) remove(id string, finish func(*Entry)) error {
	r.mu.Lock()
	e := r.entries[id]
	if e == nil {
		r.mu.Unlock()
		return NotFound(id)
	}
	delete(r.entries, id)
	r.release(e.Owner)
	r.mu.Unlock()

	defer r.unremoved.Done()
	e.idle.Stop()
	e.end()
	e.calls.Wait()
	finish(e)
	return nil
}

// Close removes every sandbox, and waits for the removals that are under way. No Create may run beside it.
func (r *Registry) Close() {
	for _, e := range r.List() {
		go func() { _ = r.Remove(e.ID()) }()
	}
	r.unremoved.Wait()
}
