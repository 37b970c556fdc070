package e2b

import (
	"context"
	"crypto/rand"
	"errors"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/e2b/envd"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/files"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
)

const (
	maxWatchersEach = 64
	// maxUnpolled is how long a watcher is kept for a client that does not ask for its changes.
	maxUnpolled = time.Hour
	// maxPendingSize bounds the changes that wait for a poll. Each counts as changeSize more than it has on the wire.
	maxPendingSize = 1 << 20
	changeSize     = 100
)

// polledWatcher keeps changes until its client asks for them, as Python's synchronous one does.
// It counts as a stream of its caller's, and like a stream it ends with the service.
type polledWatcher struct {
	caller  access.Caller
	sandbox string
	// stop also forgets it.
	stop   func()
	expiry *time.Timer

	mu      sync.Mutex
	pending []*envd.Change
	size    int
	err     error
}

// watchers has each that is polled, by its id.
type watchers struct {
	mu  sync.Mutex
	all map[string]*polledWatcher
}

// add returns the id of a new watcher, whose context ends when it is stopped.
func (ws *watchers) add(caller access.Caller, sandbox string) (string, *polledWatcher, context.Context, error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	own := 0
	for _, other := range ws.all {
		if other.caller == caller {
			own++
		}
	}
	if own >= maxWatchersEach {
		return "", nil, nil, errkind.Busy.Errorf("you have %d watchers, which is the most; stop one", own)
	}
	id := rand.Text()
	life, cancel := context.WithCancel(context.Background())
	stop := func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		delete(ws.all, id)
		cancel()
	}
	w := &polledWatcher{caller: caller, sandbox: sandbox, stop: stop, expiry: time.AfterFunc(maxUnpolled, stop)}
	context.AfterFunc(life, func() { w.expiry.Stop() })
	ws.all[id] = w
	return id, w, life, nil
}

func (ws *watchers) find(sandbox, id string) (*polledWatcher, error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.all[id]
	if w == nil || w.sandbox != sandbox {
		const format = "there is no watcher %.64q; one ends with the service, or after an hour with no poll"
		return nil, errkind.NotFound.Errorf(format, id)
	}
	return w, nil
}

// follow keeps changes until the first failure.
func (w *polledWatcher) follow(next func() (*envd.Change, error)) {
	var err error
	for err == nil {
		err = w.keep(next())
	}
	if errors.Is(err, errkind.Ended) || errors.Is(err, access.Unauthorized) { // nobody can poll any more
		w.stop()
	}
}

func (w *polledWatcher) keep(change *envd.Change, err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.size += changeSize + proto.Size(change)
	switch {
	case err != nil:
		w.err = err
	case w.size > maxPendingSize:
		w.err = errkind.TooLarge.Errorf("the watcher has stopped, since too many changes came between two polls")
	default:
		w.pending = append(w.pending, change)
	}
	return w.err
}

// take gives the changes that came before a failure first.
func (w *polledWatcher) take() (*envd.Changes, error) {
	w.expiry.Reset(maxUnpolled)
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pending) == 0 && w.err != nil {
		return nil, w.err
	}
	changes := &envd.Changes{Events: w.pending}
	w.pending = nil
	w.size = 0
	return changes, nil
}

func (d *door) createWatcher(ctx context.Context, x *exchange, in *envd.Watch) (*envd.Watcher, error) {
	id, w, life, err := d.watchers.add(x.call.Caller, x.sandbox.ID)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, w.stop)() // until it has been made, it ends with the request
	watcher, err := d.watchBeyond(life, x, in)
	if err != nil {
		w.stop()
		return nil, err
	}
	go func() {
		defer watcher.Close()
		w.follow(func() (*envd.Change, error) { return nextChange(watcher, in.IncludeEntry) })
	}()
	return &envd.Watcher{WatcherId: id}, nil
}

// watchBeyond has an admission of its own, which outlasts the request's.
func (d *door) watchBeyond(life context.Context, x *exchange, in *envd.Watch) (*files.Watcher, error) {
	call, err := d.quotas.Admit(x.call.Caller)
	if err != nil {
		return nil, err
	}
	ctx, err := call.Stream(life)
	context.AfterFunc(life, call.Close)
	if err != nil {
		return nil, err
	}
	return x.files(x.user()).Watch(ctx, in.Path, in.Recursive)
}

func (d *door) pollWatcher(_ context.Context, x *exchange, in *envd.Watcher) (*envd.Changes, error) {
	w, err := d.watchers.find(x.sandbox.ID, in.WatcherId)
	if err != nil {
		return nil, err
	}
	return w.take()
}

func (d *door) removeWatcher(_ context.Context, x *exchange, in *envd.Watcher) (*envd.Empty, error) {
	w, err := d.watchers.find(x.sandbox.ID, in.WatcherId)
	if err == nil {
		w.stop()
	}
	return &envd.Empty{}, err
}
