package lasting

import "time"

// FileKind says what a path is.
type FileKind string

// The kinds.
const (
	Regular FileKind = "file"
	Folder  FileKind = "folder"
	Link    FileKind = "link"
	Special FileKind = "special"
)

// File describes one. A sandbox can make it say anything.
type File struct {
	// Path is absolute.
	Path string   `json:"path"`
	Kind FileKind `json:"kind"`
	Size int64    `json:"size"`
	// Mode is as chmod takes it.
	Mode     uint32    `json:"mode"`
	Owner    string    `json:"owner"`
	Group    string    `json:"group"`
	Modified time.Time `json:"modified"`
	// Target is what a link holds, and TargetKind is empty unless that exists.
	Target     string   `json:"target,omitempty"`
	TargetKind FileKind `json:"target_kind,omitempty"`
}

// Action is what has happened to a file.
type Action string

// The actions. The new name of a renamed file is Created.
const (
	Created     Action = "create"
	Written     Action = "write"
	Removed     Action = "remove"
	Renamed     Action = "rename"
	ModeChanged Action = "chmod"
)

// Change is one in a folder that is watched.
type Change struct {
	// Name is relative to that folder.
	Name   string `json:"name"`
	Action Action `json:"action"`
	// File is nil if it is gone.
	File *File `json:"file,omitempty"`
}
