package mcptools

import (
	"cmp"
	"fmt"
	"hardened/sandbox/internal/files"
	"hardened/sandbox/internal/lasting"
	"io"
	"unicode/utf8"
)

// mostFiles keeps a listing short.
const mostFiles = 200

type (
	place struct {
		fileInput
		User string `json:"user,omitempty"`
	}
	rangeInput struct {
		place
		Offset int64 `json:"offset,omitempty"`
		bound
	}
	fileRange struct {
		Size   int64 `json:"size"`
		Offset int64 `json:"offset"`
		file
		NextOffset int64 `json:"next_offset,omitempty"`
	}
	writeInput struct {
		place
		file
		Mode string `json:"mode,omitempty"`
	}
	filesInput struct {
		place
		Operation string `json:"operation"`
		To        string `json:"to,omitempty"`
		Depth     int    `json:"depth,omitempty"`
	}
	entry struct {
		Path   string           `json:"path"`
		Kind   lasting.FileKind `json:"kind"`
		Size   int64            `json:"size"`
		Mode   string           `json:"mode"`
		Owner  string           `json:"owner"`
		Target string           `json:"target,omitempty"`
	}
	entries struct {
		Files   []entry `json:"files,omitempty"`
		Omitted int     `json:"files_omitted,omitempty"`
	}
)

func (x *exchange) files(p place) files.Client { return files.For(x.Lasting(), p.ID, p.User) }

func readRange(x *exchange, in rangeInput) (fileRange, error) {
	if err := in.check(); err != nil {
		return fileRange{}, err
	}
	content, described, err := x.files(in.place).Open(x.ctx, in.Path)
	if err != nil {
		return fileRange{}, err
	}
	defer content.Close()
	out := fileRange{Size: described.Size, Offset: min(in.Offset, described.Size)}
	if in.Offset < 0 {
		out.Offset = max(out.Size+in.Offset, 0)
	}
	if _, err := io.CopyN(io.Discard, content, out.Offset); err != nil {
		return out, err
	}
	piece, err := io.ReadAll(io.LimitReader(content, in.bytes()))
	isCutBehind := out.Offset+int64(len(piece)) < out.Size
	skipped, piece := wholeCharacters(piece, in.Offset < 0 && out.Offset > 0, isCutBehind)
	out.Offset += int64(skipped)
	if isCutBehind {
		out.NextOffset = out.Offset + int64(len(piece))
	}
	out.file = fileOf(piece)
	return out, err
}

// wholeCharacters drops the part of a character at a cut, if that makes text of a piece.
func wholeCharacters(piece []byte, isCutInFront, isCutBehind bool) (skipped int, _ []byte) {
	for isCutInFront && skipped < min(len(piece), utf8.UTFMax-1) && !utf8.RuneStart(piece[skipped]) {
		skipped++
	}
	for end := len(piece); end > max(skipped, len(piece)-utf8.UTFMax); end-- {
		if isText(piece[skipped:end]) {
			return skipped, piece[skipped:end]
		}
		if !isCutBehind {
			break
		}
	}
	return 0, piece
}

func writeFile(x *exchange, in writeInput) (entry, error) {
	mode, err := files.ParseMode(in.Mode)
	if err != nil {
		return entry{}, err
	}
	content, err := in.reader()
	if err != nil {
		return entry{}, err
	}
	written, err := x.files(in.place).Write(x.ctx, in.Path, content, mode)
	return entryOf(written), err
}

func entryOf(f lasting.File) entry {
	return entry{f.Path, f.Kind, f.Size, fmt.Sprintf("%o", f.Mode), f.Owner, f.Target}
}

func useFiles(x *exchange, in filesInput) (out entries, _ error) {
	one := func(f lasting.File, err error) (entries, error) { return entries{Files: []entry{entryOf(f)}}, err }
	c := x.files(in.place)
	switch in.Operation {
	case "list":
		listed, err := c.List(x.ctx, in.Path, cmp.Or(in.Depth, 1))
		for _, f := range listed[:min(len(listed), mostFiles)] {
			out.Files = append(out.Files, entryOf(f))
		}
		out.Omitted = len(listed) - len(out.Files)
		return out, err
	case "stat":
		return one(c.Stat(x.ctx, in.Path))
	case "make_folder":
		return one(c.MakeFolder(x.ctx, in.Path, nil))
	case "make_link":
		return one(c.MakeLink(x.ctx, in.Path, in.To))
	case "move":
		return one(c.Move(x.ctx, in.Path, in.To))
	case "remove":
		return out, c.Remove(x.ctx, in.Path)
	}
	return out, notAChoice("operation", in.Operation)
}
