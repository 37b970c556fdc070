package policy

import (
	"hardened/internal/paths"
	"slices"
)

// FilesystemMode says where a container may write.
type FilesystemMode string

// The filesystem modes. Each covers volumes as well as the image.
const (
	// FilesystemWritable leaves every mount as the request has it. The empty mode means the same.
	FilesystemWritable FilesystemMode = "writable"
	// FilesystemTempOnly is the temporary folders, which are in memory.
	FilesystemTempOnly FilesystemMode = "temp_only"
	// FilesystemReadOnly is nowhere.
	FilesystemReadOnly FilesystemMode = "read_only"
	// FilesystemBlocked is as FilesystemTempOnly, and refuses volumes.
	FilesystemBlocked FilesystemMode = "blocked"
)

// Filesystem is a profile's rule for writes.
type Filesystem struct {
	Mode FilesystemMode `json:"mode,omitempty"`
	// Writable are paths in the container that stay writable, besides what the mode gives.
	Writable []string `json:"writable,omitempty"`
	// KillsOnWrite ends a container that tries to write where the mode forbids it.
	KillsOnWrite bool `json:"kills_on_write,omitempty"`
}

// IsRestricted reports whether the mode forbids any write.
func (f Filesystem) IsRestricted() bool { return f.Mode != "" && f.Mode != FilesystemWritable }

// Lists reports whether a clean path is at or below one of Writable.
func (f Filesystem) Lists(file string) bool {
	return slices.ContainsFunc(f.Writable, func(folder string) bool { return paths.IsAtOrBelow(file, folder) })
}
