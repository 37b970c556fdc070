package sandboxcp

import (
	"context"
	"errors"
	"fmt"
	"hardened/sandbox/client"
	"io/fs"
	"net/http"
	"os"
	"strings"
)

const ownersBits = 0o700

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
	return c.send(ctx, source, destination)
}

func isFolder(f client.File) bool { return f.Kind == client.Folder || f.TargetKind == client.Folder }

func (c Copier) send(ctx context.Context, from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	mode := uint32(info.Mode().Perm())
	switch info.Mode().Type() {
	case 0:
		return c.sendFile(ctx, from, to, mode)
	case fs.ModeDir:
		return c.sendFolder(ctx, from, to, mode)
	case fs.ModeSymlink:
		return c.sendLink(ctx, from, to)
	default:
		c.Skipped(from)
		return nil
	}
}

func (c Copier) sendFile(ctx context.Context, from, to string, mode uint32) error {
	content, err := os.Open(from)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = c.Sandbox.Write(ctx, to, content, mode)
	return err
}

func exists(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Status == http.StatusPreconditionFailed
}

func (c Copier) sendLink(ctx context.Context, from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if old, err := c.Sandbox.Stat(ctx, to); err == nil && old.Kind != client.Folder {
		_ = c.Sandbox.Remove(ctx, to) // or else MakeLink fails
	}
	_, err = c.Sandbox.MakeLink(ctx, to, target)
	return err
}

// sendFolder leaves a folder that exists its mode.
func (c Copier) sendFolder(ctx context.Context, from, to string, mode uint32) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	made, err := c.Sandbox.MakeFolder(ctx, to, mode|ownersBits)
	isNew := err == nil
	if exists(err) {
		if old, _ := c.Sandbox.Stat(ctx, to); isFolder(old) {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := c.send(ctx, from+"/"+entry.Name(), to+"/"+entry.Name()); err != nil {
			return err
		}
	}
	if !isNew || mode&ownersBits == ownersBits {
		return nil
	}
	// With its own mode from the start, it could not have been filled.
	result, err := c.Sandbox.Run(ctx, client.Command{Args: []string{"chmod", fmt.Sprintf("%o", mode), made.Path}})
	if err == nil && result.Exit.Code != 0 {
		return fmt.Errorf("set the mode of %s: %.200s", to, result.Stderr)
	}
	return err
}
