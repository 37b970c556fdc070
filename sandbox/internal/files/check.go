package files

import (
	"bytes"
	"hardened/internal/plaintext"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"path"
	"slices"
	"strings"
)

// The limits of a request, and of a listing.
const (
	MaxPath    = 4095
	MaxDepth   = 64
	MaxEntries = 50_000
	// MaxListText is for the paths and names of a listing together.
	MaxListText = 8 << 20

	maxMode = 0o7777
	maxName = 64
	// maxReportedPath leaves room for each byte that is not UTF-8 to become U+FFFD.
	maxReportedPath = 3 * MaxPath
)

var (
	kinds   = []lasting.FileKind{lasting.Regular, lasting.Folder, lasting.Link, lasting.Special}
	actions = []lasting.Action{lasting.Created, lasting.Written, lasting.Removed, lasting.Renamed, lasting.ModeChanged}
	// readOnly are the operations for which no path means the home.
	readOnly = []Operation{Stat, List, Watch}
)

func (r Request) check() error {
	switch {
	case len(r.Path) == 0 && !slices.Contains(readOnly, r.Operation):
		return errkind.Invalid.Errorf("the path is empty")
	case len(r.Target) == 0 && (r.Operation == Move || r.Operation == MakeLink):
		return errkind.Invalid.Errorf("the target is empty")
	case max(len(r.Path), len(r.Target)) > MaxPath:
		return errkind.Invalid.Errorf("a path may have at most %d bytes", MaxPath)
	case slices.Contains(r.Path, 0) || slices.Contains(r.Target, 0):
		return errkind.Invalid.Errorf("a path has a NUL")
	case r.Operation == Write && bytes.HasSuffix(r.Path, []byte("/")):
		return errkind.Invalid.Errorf("%.200q ends with a slash, so it names no file", r.Path)
	case r.Mode != nil && *r.Mode > maxMode:
		return errkind.Invalid.Errorf("the mode %#o has more bits than %#o", *r.Mode, maxMode)
	case r.Depth < 0 || r.Depth > MaxDepth:
		return errkind.Invalid.Errorf("the depth must be from 1 to %d, and is %d", MaxDepth, r.Depth)
	}
	return nil
}

func isText(name string) bool { return len(name) <= maxReportedPath && !strings.Contains(name, "\x00") }

func isAbsolute(name string) bool {
	return isText(name) && path.IsAbs(name) && path.Clean(name) == name
}

// accept reports whether a server could have described a real file so. It makes the names safe to show.
func accept(file *lasting.File) bool {
	if file == nil {
		return false
	}
	file.Owner = plaintext.Line(plaintext.Clip(file.Owner, maxName))
	file.Group = plaintext.Line(plaintext.Clip(file.Group, maxName))
	file.Modified = file.Modified.UTC()
	_, err := file.Modified.MarshalText()
	return err == nil && isAbsolute(file.Path) && isText(file.Target) && file.Size >= 0 && file.Mode <= maxMode &&
		slices.Contains(kinds, file.Kind) && (file.TargetKind == "" || slices.Contains(kinds, file.TargetKind))
}

func acceptChange(change *lasting.Change, folder string, isRecursive bool) bool {
	if change == nil || change.Name == "" || !isAbsolute("/"+change.Name) || !slices.Contains(actions, change.Action) {
		return false
	}
	if !isRecursive && strings.Contains(change.Name, "/") {
		return false
	}
	return change.File == nil || accept(change.File) && change.File.Path == path.Join(folder, change.Name)
}
