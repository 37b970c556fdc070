package client

import "hardened/sandbox/internal/lasting"

// The types of lasting sandboxes, which are the service's own. Its openapi.yaml describes each field.
type (
	// Spec asks for a lasting sandbox.
	Spec = lasting.Spec
	// Key is a secret that the gate puts into a sandbox's HTTPS requests, and that the sandbox never sees.
	Key = lasting.Key
	// Description is that of a lasting sandbox.
	Description = lasting.Sandbox
	// Owner is the caller who has made a sandbox or a snapshot.
	Owner = lasting.Owner
	// State is where a sandbox is in its life.
	State = lasting.State
	// End says why a sandbox has ended.
	End = lasting.End
	// Sample is what a sandbox used at one moment.
	Sample = lasting.Sample
	// Snapshot is the files of a sandbox at one moment.
	Snapshot = lasting.Snapshot
	// Template is a root filesystem that the operator offers.
	Template = lasting.Template
	// Port says how to reach a server in a sandbox.
	Port = lasting.Port
	// Command asks for a process.
	Command = lasting.Command
	// CommandResult is how a command went.
	CommandResult = lasting.Result
	// Size is a terminal's.
	Size = lasting.Size
	// Process describes one that a caller has started.
	Process = lasting.Process
	// Event is either output, or the exit.
	Event = lasting.Event
	// Output is a piece of what a process has printed.
	Output = lasting.Output
	// Stream names one of a process's outputs.
	Stream = lasting.Stream
	// Exit says how a process ended.
	Exit = lasting.Exit
	// File describes one. A sandbox can make it say anything.
	File = lasting.File
	// FileKind says what a path is.
	FileKind = lasting.FileKind
	// Change is one in a folder that is watched.
	Change = lasting.Change
	// Action is what has happened to a file.
	Action = lasting.Action
)

// The states, streams, kinds of file and actions.
const (
	Running = lasting.Running
	Paused  = lasting.Paused
	Ended   = lasting.Ended

	Stdout   = lasting.Stdout
	Stderr   = lasting.Stderr
	Terminal = lasting.Terminal

	Regular = lasting.Regular
	Folder  = lasting.Folder
	Link    = lasting.Link
	Special = lasting.Special

	Created     = lasting.Created
	Written     = lasting.Written
	Removed     = lasting.Removed
	Renamed     = lasting.Renamed
	ModeChanged = lasting.ModeChanged
)
