package files

import (
	"cmp"
	"context"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"path"
	"slices"
	"strings"
)

// Client uses a sandbox's files as one of its users. A path may be relative to the user's home, or begin with ~.
//
// Its errors have an [errkind.Kind]. Those about a file also wrap [io/fs.ErrNotExist], [io/fs.ErrExist] or
// [io/fs.ErrPermission] where one applies, so a missing file differs from a missing sandbox.
type Client struct {
	backend lasting.Backend
	address address
}

// For returns the client of one of a backend's sandboxes. An empty user is the default one.
func For(backend lasting.Backend, id, user string) Client { return Client{backend, address{id, user}} }

// Stat does not follow a last link.
func (c Client) Stat(ctx context.Context, path string) (lasting.File, error) {
	return c.call(ctx, Request{Operation: Stat, Path: []byte(path)})
}

// MakeFolder makes its parents too. It is [errkind.Exists] if anything is there. The mode is by default 755.
func (c Client) MakeFolder(ctx context.Context, path string, mode *uint32) (lasting.File, error) {
	return c.call(ctx, Request{Operation: MakeFolder, Path: []byte(path), Mode: mode})
}

// MakeLink makes a symbolic link, and its parents.
func (c Client) MakeLink(ctx context.Context, path, target string) (lasting.File, error) {
	return c.call(ctx, Request{Operation: MakeLink, Path: []byte(path), Target: []byte(target)})
}

// Move makes the parents of the new name, and replaces a file or an empty folder that has it.
func (c Client) Move(ctx context.Context, from, to string) (lasting.File, error) {
	return c.call(ctx, Request{Operation: Move, Path: []byte(from), Target: []byte(to)})
}

// Remove removes a file, or a folder with all that is in it.
func (c Client) Remove(ctx context.Context, path string) error {
	_, err := c.call(ctx, Request{Operation: Remove, Path: []byte(path)})
	return err
}

// List has what is in a folder, sorted by path, down to a depth that is by default 1. It follows no link within the
// folder: each file's parent is the folder, or is itself listed as one. In a name, each byte that is not UTF-8
// becomes U+FFFD, so two files can have the same path.
func (c Client) List(ctx context.Context, path string, depth int) ([]lasting.File, error) {
	x, folder, err := c.open(ctx, Request{Operation: List, Path: []byte(path), Depth: cmp.Or(depth, 1)})
	if err != nil {
		return nil, err
	}
	defer x.abort()
	listed, err := x.readList(folder.Path)
	if err != nil {
		return nil, err
	}
	x.finish()
	slices.SortStableFunc(listed, func(a, b lasting.File) int { return strings.Compare(a.Path, b.Path) })
	return listed, nil
}

func (x *exchange) readList(folder string) ([]lasting.File, error) {
	listed := []lasting.File{}
	// levels says how deep each folder's content may be.
	levels := map[string]int{folder: x.request.Depth}
	for text := 0; ; {
		reply, _, err := x.read()
		file := reply.File
		if err != nil || file == nil {
			return listed, err
		}
		if !accept(file) || file.Path == folder || levels[path.Dir(file.Path)] == 0 {
			return nil, errNonsense
		}
		text += len(file.Path) + len(file.Target) + len(file.Owner) + len(file.Group)
		if len(listed) == MaxEntries || text > MaxListText {
			const format = "a listing may have at most %d files, and %d MiB of names; list a smaller or shallower part"
			return nil, errkind.TooLarge.Errorf(format, MaxEntries, MaxListText>>20)
		}
		if file.Kind == lasting.Folder {
			levels[file.Path] = levels[path.Dir(file.Path)] - 1
		}
		listed = append(listed, *file)
	}
}
