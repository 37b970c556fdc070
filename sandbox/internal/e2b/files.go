package e2b

import (
	"context"
	"errors"
	"hardened/sandbox/internal/e2b/envd"
	"hardened/sandbox/internal/files"
	"hardened/sandbox/internal/lasting"
	"io/fs"
	"path"

	"google.golang.org/protobuf/types/known/timestamppb"
)

func (x *exchange) files(user string) files.Client { return files.For(x.backend, x.sandbox.ID, user) }

var entryTypes = map[lasting.FileKind]envd.Entry_Type{
	lasting.Regular: envd.Entry_FILE_TYPE_FILE,
	lasting.Folder:  envd.Entry_FILE_TYPE_DIRECTORY,
	lasting.Link:    envd.Entry_FILE_TYPE_SYMLINK,
}

var typeBits = map[lasting.FileKind]fs.FileMode{lasting.Folder: fs.ModeDir, lasting.Link: fs.ModeSymlink}

// entryOf gives a link the type of its target, if that exists.
func entryOf(file lasting.File) *envd.Entry {
	mode := fs.FileMode(file.Mode).Perm()
	entry := &envd.Entry{
		Name: path.Base(file.Path), Path: file.Path, Type: entryTypes[file.Kind], Size: file.Size,
		Mode: uint32(mode), Permissions: (mode | typeBits[file.Kind]).String(), Owner: file.Owner, Group: file.Group,
		ModifiedTime: timestamppb.New(file.Modified), SymlinkTarget: optional(file.Target),
		IsSymlink: file.Kind == lasting.Link,
	}
	if target, isKnown := entryTypes[file.TargetKind]; isKnown {
		entry.Type = target
	}
	return entry
}

func entryReply(file lasting.File, err error) (*envd.EntryReply, error) {
	return &envd.EntryReply{Entry: entryOf(file)}, err
}

func stat(ctx context.Context, x *exchange, in *envd.Path) (*envd.EntryReply, error) {
	return entryReply(x.files(x.user()).Stat(ctx, in.Path))
}

func makeFolder(ctx context.Context, x *exchange, in *envd.Path) (*envd.EntryReply, error) {
	return entryReply(x.files(x.user()).MakeFolder(ctx, in.Path, nil))
}

func move(ctx context.Context, x *exchange, in *envd.Move) (*envd.EntryReply, error) {
	return entryReply(x.files(x.user()).Move(ctx, in.Source, in.Destination))
}

// remove takes a file that is not there for removed, as envd does.
func remove(ctx context.Context, x *exchange, in *envd.Path) (*envd.Empty, error) {
	err := x.files(x.user()).Remove(ctx, in.Path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return &envd.Empty{}, err
}

func listFolder(ctx context.Context, x *exchange, in *envd.Listing) (*envd.Entries, error) {
	found, err := x.files(x.user()).List(ctx, in.Path, int(max(in.Depth, 1)))
	listed := &envd.Entries{}
	for _, file := range found {
		listed.Entries = append(listed.Entries, entryOf(file))
	}
	return listed, err
}
