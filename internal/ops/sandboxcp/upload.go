package sandboxcp

import (
	"context"
	"errors"
	"fmt"
	"hardened/sandbox/client"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
)

// Tag is that of the commands which a copy runs in the sandbox.
const Tag = "hardened sandbox cp"

const (
	ownersBits  = 0o700
	ownerWrites = 0o200
)

// upload is one copy into the sandbox.
type upload struct {
	Copier
	// made has the folders in which nothing can be in the way.
	made map[string]bool
	// opened are the folders that have the owner's bits only until they are filled, each with its final mode.
	opened []client.File
}

// uploading gives the folders their modes even if the copy fails.
func (c Copier) uploading(ctx context.Context, send func(*upload) error) error {
	u := &upload{Copier: c, made: map[string]bool{}}
	err := send(u)
	for _, folder := range slices.Backward(u.opened) {
		if failure := u.chmod(context.WithoutCancel(ctx), folder.Path, folder.Mode); failure != nil {
			return errors.Join(err, failure)
		}
	}
	return err
}

// Upload keeps the permission bits of each mode.
func (c Copier) Upload(ctx context.Context, source, destination string) error {
	old, _ := c.Sandbox.Stat(ctx, destination) // if that fails for good, so will the next call
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	if isFolder(old) || strings.HasSuffix(destination, "/") && !info.IsDir() {
		destination = strings.TrimSuffix(destination, "/") + "/" + nameOf(source)
	}
	return c.uploading(ctx, func(u *upload) error { return u.send(ctx, source, destination) })
}

func isFolder(f client.File) bool { return f.Kind == client.Folder || f.TargetKind == client.Folder }

func (u *upload) send(ctx context.Context, from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	mode := uint32(info.Mode().Perm())
	switch info.Mode().Type() {
	case 0:
		content, err := os.Open(from)
		if err != nil {
			return err
		}
		defer content.Close()
		return u.putFile(ctx, content, to, mode)
	case fs.ModeDir:
		return u.sendFolder(ctx, from, to, mode)
	case fs.ModeSymlink:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return u.putLink(ctx, target, to)
	default:
		u.Skipped(from)
		return nil
	}
}

func (u *upload) sendFolder(ctx context.Context, from, to string, mode uint32) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := u.putFolder(ctx, to, mode); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := u.send(ctx, from+"/"+entry.Name(), to+"/"+entry.Name()); err != nil {
			return err
		}
	}
	return nil
}

// putFile replaces a read-only file, which cannot be written to.
func (u *upload) putFile(ctx context.Context, content io.Reader, to string, mode uint32) error {
	folder, _ := path.Split(to)
	var old client.File
	if !u.made[folder] {
		old, _ = u.Sandbox.Stat(ctx, to)
	}
	if old.Kind != client.Regular || old.Mode&ownerWrites != 0 {
		_, err := u.Sandbox.Write(ctx, to, content, mode)
		return err
	}
	draft := folder + draftName()
	_, err := u.Sandbox.Write(ctx, draft, content, mode)
	if err == nil {
		_, err = u.Sandbox.Move(ctx, draft, to)
	}
	if err != nil {
		_ = u.Sandbox.Remove(context.WithoutCancel(ctx), draft)
		return fmt.Errorf("replace %s: %w", to, err)
	}
	return nil
}

func (u *upload) putLink(ctx context.Context, target, to string) error {
	if old, err := u.Sandbox.Stat(ctx, to); err == nil && old.Kind != client.Folder {
		_ = u.Sandbox.Remove(ctx, to) // or else MakeLink fails
	}
	_, err := u.Sandbox.MakeLink(ctx, to, target)
	return err
}

func exists(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Status == http.StatusPreconditionFailed
}

// putFolder leaves a folder that exists its mode, once the copy is over.
func (u *upload) putFolder(ctx context.Context, to string, mode uint32) error {
	made, err := u.Sandbox.MakeFolder(ctx, to, mode|ownersBits)
	if err == nil {
		u.made[to+"/"] = true
		if mode&ownersBits != ownersBits {
			u.opened = append(u.opened, client.File{Path: made.Path, Mode: mode})
		}
	}
	if !exists(err) {
		return err
	}
	old, _ := u.Sandbox.Stat(ctx, to)
	if !isFolder(old) {
		return err
	}
	// If it is another's, the first write says so.
	if old.Mode&ownersBits != ownersBits && u.chmod(ctx, old.Path, old.Mode|ownersBits) == nil {
		u.opened = append(u.opened, old)
	}
	return nil
}

func (u *upload) chmod(ctx context.Context, folder string, mode uint32) error {
	const timeoutMS = 10_000
	args := []string{"chmod", fmt.Sprintf("%o", mode), folder}
	result, err := u.Sandbox.Run(ctx, client.Command{Args: args, Tag: Tag, TimeoutMS: timeoutMS})
	if err == nil && result.Exit.Code != 0 {
		return fmt.Errorf("set the mode of %s: %.200s", folder, result.Stderr)
	}
	return err
}
