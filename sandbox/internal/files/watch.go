package files

import (
	"context"
	"hardened/sandbox/internal/lasting"
)

// Watcher follows the changes in a folder, until it is closed or its context ends.
type Watcher struct {
	x      *exchange
	folder string
}

// Watch is in force when it returns.
func (c Client) Watch(ctx context.Context, path string, isRecursive bool) (*Watcher, error) {
	x, folder, err := c.open(ctx, Request{Operation: Watch, Path: []byte(path), IsRecursive: isRecursive})
	if err != nil {
		return nil, err
	}
	return &Watcher{x, folder.Path}, nil
}

// Next waits for a change. An error ends the watch: Busy if changes were lost, and NotFound if the folder is gone.
func (w *Watcher) Next() (lasting.Change, error) {
	reply, _, err := w.x.read()
	if err == nil && !acceptChange(reply.Change, w.folder, w.x.request.IsRecursive) {
		err = errNonsense
	}
	if err != nil {
		w.x.abort()
		return lasting.Change{}, err
	}
	return *reply.Change, nil
}

// Close may be called while Next waits.
func (w *Watcher) Close() error {
	w.x.abort()
	return nil
}
