// Package sandboxcp copies files, folders and links to and from a lasting sandbox.
//
// If the destination is a folder, the source is put in it under its own name. A source that ends in "/." stands for
// what is in it. A link is copied as a link, and no owner or time is kept.
package sandboxcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hardened/sandbox/client"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Copier copies for one sandbox.
type Copier struct {
	Sandbox *client.Lasting
	// Skipped hears of each device, pipe and socket, which are not copied.
	Skipped func(path string)
}

// nameOf returns "." for a source that stands for its content.
func nameOf(source string) string {
	name := path.Base(source)
	if name == ".." || name == "/" || source == "~" || source == "~/" {
		return "."
	}
	return name
}

// Download believes nothing that the sandbox says: the first name is the caller's own, each further one is a single
// element below it, and only the permission bits of a mode are used.
func (c Copier) Download(ctx context.Context, source, destination string) error {
	file, err := c.Sandbox.Stat(ctx, source)
	if err != nil {
		return err
	}
	folder, name := destination, nameOf(source)
	switch info, err := os.Lstat(destination); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case err == nil && info.Mode().Type() == fs.ModeSymlink: // an earlier copy may have left it
		return fmt.Errorf("%s is a link; remove it, or add a / to copy into the folder that it leads to", destination)
	case err != nil && strings.HasSuffix(destination, "/") && file.Kind != client.Folder:
		return err
	case err != nil || !info.IsDir():
		folder, name = filepath.Split(strings.TrimRight(destination, "/"))
	}
	root, err := os.OpenRoot(cmp.Or(folder, "."))
	if err != nil {
		return err
	}
	defer root.Close()
	return c.receive(ctx, file, root, name)
}

func (c Copier) receive(ctx context.Context, file client.File, parent *os.Root, name string) error {
	switch file.Kind {
	case client.Folder:
		return c.receiveFolder(ctx, file, parent, name)
	case client.Regular:
		return replace(parent, name, func(draft string) error { return c.receiveFile(ctx, file, parent, draft) })
	case client.Link:
		return replace(parent, name, func(draft string) error { return parent.Symlink(file.Target, draft) })
	default:
		c.Skipped(file.Path)
		return nil
	}
}

// replace never writes through a link that has the name, and leaves no part of a file.
func replace(parent *os.Root, name string, create func(draft string) error) error {
	if old, err := parent.Lstat(name); err == nil && old.Mode().Type()&^fs.ModeSymlink != 0 {
		return fmt.Errorf("%s is in the way, and is no regular file", filepath.Join(parent.Name(), name))
	}
	draft := draftName()
	err := create(draft)
	if err == nil {
		err = parent.Rename(draft, name)
	}
	if err != nil {
		_ = parent.Remove(draft)
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err // its path is the draft's
		}
		return fmt.Errorf("write %s: %w", filepath.Join(parent.Name(), name), err)
	}
	return nil
}

func draftName() string { return ".hardened-" + rand.Text() }

func permissions(file client.File) fs.FileMode { return fs.FileMode(file.Mode) & fs.ModePerm }

func (c Copier) receiveFile(ctx context.Context, file client.File, parent *os.Root, name string) error {
	content, err := c.Sandbox.Open(ctx, file.Path)
	if err != nil {
		return err
	}
	defer content.Close()
	to, err := parent.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = io.Copy(to, content); err != nil {
		err = fmt.Errorf("copy %s: %w", file.Path, err)
	}
	return errors.Join(err, to.Chmod(permissions(file)), to.Close())
}

// receiveFolder leaves a folder that exists its mode, once it is filled.
func (c Copier) receiveFolder(ctx context.Context, folder client.File, parent *os.Root, name string) error {
	listed, err := c.Sandbox.List(ctx, folder.Path, 1)
	if err != nil {
		return err
	}
	mode := permissions(folder)
	switch old, err := parent.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
		if err := parent.Mkdir(name, ownersBits); err != nil {
			return fmt.Errorf("in %s: %w", parent.Name(), err)
		}
	case err != nil:
		return err
	case !old.IsDir():
		return fmt.Errorf("%s is in the way, and is no folder", filepath.Join(parent.Name(), name))
	case old.Mode()&ownersBits == ownersBits || parent.Chmod(name, old.Mode()|ownersBits) != nil:
		return c.fill(ctx, folder, listed, parent, name) // if it is another's, the first write says so
	default:
		mode = old.Mode()
	}
	return errors.Join(c.fill(ctx, folder, listed, parent, name), parent.Chmod(name, mode))
}

func (c Copier) fill(ctx context.Context, folder client.File, listed []client.File, in *os.Root, name string) error {
	root, err := in.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range listed {
		child, err := nameIn(folder, file)
		if err != nil {
			return err
		}
		if err := c.receive(ctx, file, root, child); err != nil {
			return err
		}
	}
	return nil
}

// nameIn returns a single element.
func nameIn(folder, file client.File) (string, error) {
	name := path.Base(file.Path)
	if file.Path != path.Join(folder.Path, name) || name == "." || !filepath.IsLocal(name) {
		return "", fmt.Errorf("the sandbox lists %.200q in %.200q, where it cannot be", file.Path, folder.Path)
	}
	return name, nil
}
