package e2b

import (
	"context"
	"crypto/rand"
	"errors"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/e2b/envd"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/files"
	"hardened/sandbox/internal/lasting"
	"sync"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
)

const (
	// maxUnpolled is how long a watcher is kept for a client that does not ask for its changes.
	maxUnpolled = time.Hour
	// maxPendingSize bounds the changes that wait for a poll. Each counts as changeSize more than it has on the wire.
	maxPendingSize = 1 << 20
	changeSize     = 100
)

var changeTypes = map[lasting.Action]envd.Change_Type{
	lasting.Created:     envd.Change_EVENT_TYPE_CREATE,
	lasting.Written:     envd.Change_EVENT_TYPE_WRITE,
	lasting.Removed:     envd.Change_EVENT_TYPE_REMOVE,
	lasting.Renamed:     envd.Change_EVENT_TYPE_RENAME,
	lasting.ModeChanged: envd.Change_EVENT_TYPE_CHMOD,
}

func nextChange(watcher *files.Watcher, includesEntry bool) (*envd.Change, error) {
	change, err := watcher.Next()
	described := &envd.Change{Name: change.Name, Type: changeTypes[change.Action]}
	if includesEntry && change.File != nil {
		described.Entry = entryOf(*change.File)
	}
	return described, err
}

func watch(ctx context.Context, x *exchange, in *envd.Watch, out *connect.ServerStream[envd.WatchEvent]) error {
	watcher, err := x.files(x.user()).Watch(ctx, in.Path, in.Recursive)
	if err != nil {
		return err
	}
	defer watcher.Close()
	if err := out.Send(&envd.WatchEvent{Start: &envd.Empty{}}); err != nil {
		return err
	}
	return relay(x, out, &envd.WatchEvent{Keepalive: &envd.Empty{}}, func() (*envd.WatchEvent, error) {
		change, err := nextChange(watcher, in.IncludeEntry)
		return &envd.WatchEvent{Filesystem: change}, err
	})
}

// polledWatcher keeps changes until its client asks for them, as Python's synchronous one does.
// It counts as a stream of its caller's, and like a stream it ends with the service.
type polledWatcher struct {
	stop   context.CancelFunc
	expiry *time.Timer

	mu      sync.Mutex
	pending []*envd.Change
	size    int
	err     error
}

type watcherKey struct{ sandbox, id string }

func (d *door) createWatcher(ctx context.Context, x *exchange, in *envd.Watch) (_ *envd.Watcher, err error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, stop)() // until it has been made, it ends with the request
	defer func() {
		if err != nil {
			stop()
		}
	}()
	call, err := d.quotas.Admit(x.call.Caller)
	if err != nil {
		return nil, err
	}
	streamed, err := call.Stream(life)
	context.AfterFunc(life, call.Close)
	if err != nil {
		return nil, err
	}
	watcher, err := files.For(call.Lasting(), x.sandbox.ID, x.user()).Watch(streamed, in.Path, in.Recursive)
	if err != nil {
		return nil, err
	}
	key := watcherKey{x.sandbox.ID, rand.Text()}
	w := &polledWatcher{stop: stop, expiry: time.AfterFunc(maxUnpolled, stop)}
	d.watchers.Store(key, w)
	context.AfterFunc(life, func() {
		w.expiry.Stop()
		d.watchers.Delete(key)
	})
	go func() {
		defer watcher.Close()
		for w.add(nextChange(watcher, in.IncludeEntry)) {
		}
	}()
	return &envd.Watcher{WatcherId: key.id}, nil
}

// add reports whether the watcher goes on.
func (w *polledWatcher) add(change *envd.Change, err error) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.size += changeSize + proto.Size(change)
	switch {
	case errors.Is(err, errkind.Ended) || errors.Is(err, access.Unauthorized): // nobody can ask any more
		w.stop()
	case err != nil:
	case w.size > maxPendingSize:
		err = errkind.TooLarge.Errorf("the watcher has stopped, since too many changes came between two polls")
	default:
		w.pending = append(w.pending, change)
	}
	w.err = err
	return err == nil
}

func (d *door) findWatcher(x *exchange, in *envd.Watcher) (*polledWatcher, error) {
	found, isKnown := d.watchers.Load(watcherKey{x.sandbox.ID, in.WatcherId})
	if !isKnown {
		const format = "there is no watcher %.64q; one ends with the service, or after an hour with no poll"
		return nil, errkind.NotFound.Errorf(format, in.WatcherId)
	}
	return found.(*polledWatcher), nil
}

// pollWatcher gives the changes that came before a failure first.
func (d *door) pollWatcher(_ context.Context, x *exchange, in *envd.Watcher) (*envd.Changes, error) {
	w, err := d.findWatcher(x, in)
	if err != nil {
		return nil, err
	}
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

func (d *door) removeWatcher(_ context.Context, x *exchange, in *envd.Watcher) (*envd.Empty, error) {
	w, err := d.findWatcher(x, in)
	if err == nil {
		w.stop()
		d.watchers.Delete(watcherKey{x.sandbox.ID, in.WatcherId})
	}
	return &envd.Empty{}, err
}
