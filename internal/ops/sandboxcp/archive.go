package sandboxcp

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"hardened/sandbox/client"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

// Pack writes a tar archive, whose names are chosen as those of [Copier.Download] are.
func (c Copier) Pack(ctx context.Context, source string, to io.Writer) error {
	file, err := c.Sandbox.Stat(ctx, source)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(to)
	if err := c.pack(ctx, file, archive, nameOf(source)); err != nil {
		return err
	}
	return archive.Close()
}

func (c Copier) pack(ctx context.Context, file client.File, archive *tar.Writer, name string) error {
	header := &tar.Header{Name: name, Mode: int64(permissions(file)), ModTime: file.Modified}
	switch file.Kind {
	case client.Folder:
		return c.packFolder(ctx, file, archive, header)
	case client.Regular:
		return c.packFile(ctx, file, archive, header)
	case client.Link:
		header.Typeflag, header.Linkname = tar.TypeSymlink, file.Target
		return archive.WriteHeader(header)
	default:
		c.Skipped(file.Path)
		return nil
	}
}

func (c Copier) packFolder(ctx context.Context, folder client.File, archive *tar.Writer, header *tar.Header) error {
	listed, err := c.Sandbox.List(ctx, folder.Path, 1)
	if err != nil {
		return err
	}
	header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, file := range listed {
		child, err := nameIn(folder, file)
		if err != nil {
			return err
		}
		if seen[child] { // as a link and then a folder, it would lead whoever unpacks it elsewhere
			return fmt.Errorf("the sandbox lists %.200q twice", file.Path)
		}
		seen[child] = true
		if err := c.pack(ctx, file, archive, header.Name+child); err != nil {
			return err
		}
	}
	return nil
}

func (c Copier) packFile(ctx context.Context, file client.File, archive *tar.Writer, header *tar.Header) error {
	content, err := c.Sandbox.Open(ctx, file.Path)
	if err != nil {
		return err
	}
	defer content.Close()
	header.Typeflag, header.Size = tar.TypeReg, file.Size
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(archive, content, file.Size); err != nil {
		return fmt.Errorf("copy the %d bytes of %s: %w", file.Size, file.Path, err)
	}
	return nil
}

// Unpack puts what a tar archive holds into a folder that exists.
func (c Copier) Unpack(ctx context.Context, from io.Reader, folder string) error {
	old, err := c.Sandbox.Stat(ctx, folder)
	if err != nil {
		return err
	}
	if !isFolder(old) {
		return fmt.Errorf("%s is no folder, and an archive is unpacked into one", folder)
	}
	archive := tar.NewReader(from)
	return c.uploading(ctx, func(u *upload) error {
		for {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return fmt.Errorf("the input is not a whole tar archive without compression: %w", err)
			}
			if err := u.unpack(ctx, header, archive, old.Path); err != nil {
				return err
			}
		}
	})
}

func (u *upload) unpack(ctx context.Context, header *tar.Header, content io.Reader, folder string) error {
	to, err := below(folder, header.Name)
	if err != nil {
		return err
	}
	mode := uint32(header.Mode & int64(fs.ModePerm))
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		return u.putFile(ctx, content, to, mode)
	case tar.TypeDir:
		return u.putFolder(ctx, to, mode)
	case tar.TypeSymlink:
		return u.putLink(ctx, header.Linkname, to)
	case tar.TypeLink:
		return u.putCopy(ctx, folder, header.Linkname, to, mode)
	case tar.TypeXGlobalHeader: // git archive writes one
	default:
		u.Skipped(header.Name)
	}
	return nil
}

// putCopy stands in for a hard link.
func (u *upload) putCopy(ctx context.Context, folder, name, to string, mode uint32) error {
	from, err := below(folder, name)
	if err != nil {
		return err
	}
	content, err := u.Sandbox.Open(ctx, from)
	if err != nil {
		return err
	}
	defer content.Close()
	return u.putFile(ctx, content, to, mode)
}

// below drops a leading slash, as tar does.
func below(folder, name string) (string, error) {
	if !filepath.IsLocal("./" + strings.TrimLeft(name, "/")) {
		return "", fmt.Errorf("the archive's %.200q is outside the folder", name)
	}
	return path.Join(folder, name), nil
}
