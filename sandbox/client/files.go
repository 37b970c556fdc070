package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// DefaultMode leaves a file that exists its mode, and gives a new one the usual mode.
const DefaultMode = ^uint32(0)

func (l *Lasting) file(route, path string, query url.Values) string {
	query.Set("path", path)
	if l.user != "" {
		query.Set("user", l.user)
	}
	return l.path("/" + route + "?" + query.Encode())
}

func withMode(mode uint32) url.Values {
	if mode == DefaultMode {
		return url.Values{}
	}
	return url.Values{"mode": {strconv.FormatUint(uint64(mode), 8)}}
}

// Open streams a file. Here and below, a path is absolute or relative to the user's home.
func (l *Lasting) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	return l.client.open(ctx, http.MethodGet, l.file("file", path, url.Values{}), nil, nil)
}

// ReadFile returns all of a file, however large the sandbox has made it.
func (l *Lasting) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return readAll(l.Open(ctx, path))
}

// Write streams to a file, and makes the folders above it. The mode is as chmod takes it, or [DefaultMode].
func (l *Lasting) Write(ctx context.Context, path string, content io.Reader, mode uint32) (File, error) {
	route := l.file("file", path, withMode(mode))
	return parse[File](l.client.open(ctx, http.MethodPut, route, bytesHeader, io.NopCloser(content)))
}

// Stat does not follow a last link.
func (l *Lasting) Stat(ctx context.Context, path string) (File, error) {
	return call[File](ctx, l.client, http.MethodGet, l.file("stat", path, url.Values{}))
}

// List has what is in a folder, to a depth of 1 or more.
func (l *Lasting) List(ctx context.Context, path string, depth int) ([]File, error) {
	route := l.file("folder", path, url.Values{"depth": {strconv.Itoa(depth)}})
	answer, err := call[struct{ Files []File }](ctx, l.client, http.MethodGet, route)
	return answer.Files, err
}

// MakeFolder also makes those above it. For one that exists, the error's status is 412.
func (l *Lasting) MakeFolder(ctx context.Context, path string, mode uint32) (File, error) {
	return call[File](ctx, l.client, http.MethodPost, l.file("folder", path, withMode(mode)))
}

// MakeLink makes a symbolic link at the path.
func (l *Lasting) MakeLink(ctx context.Context, path, target string) (File, error) {
	return call[File](ctx, l.client, http.MethodPost, l.file("link", path, url.Values{"target": {target}}))
}

// Move moves or renames a file or a folder.
func (l *Lasting) Move(ctx context.Context, from, to string) (File, error) {
	return call[File](ctx, l.client, http.MethodPost, l.file("move", from, url.Values{"to": {to}}))
}

// Remove removes a file, a link, or a folder with all that is in it.
func (l *Lasting) Remove(ctx context.Context, path string) error {
	return discard(l.client.open(ctx, http.MethodDelete, l.file("file", path, url.Values{}), nil, nil))
}

// Watcher follows the changes in a folder, until it is closed.
type Watcher struct{ lines }

// Watch is in force when it returns.
func (l *Lasting) Watch(ctx context.Context, path string, isRecursive bool) (*Watcher, error) {
	route := l.file("watch", path, url.Values{"recursive": {strconv.FormatBool(isRecursive)}})
	stream, err := l.client.open(ctx, http.MethodGet, route, nil, nil)
	if err != nil {
		return nil, err
	}
	return &Watcher{linesOf(stream)}, nil
}

// Next waits for a change.
func (w *Watcher) Next() (Change, error) {
	next, err := w.next(func(l line) bool { return l.Change != nil })
	if err != nil {
		return Change{}, err
	}
	return *next.Change, nil
}
