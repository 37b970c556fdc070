package record

// Behaviour is what a container's programs have done. Every list in it is sorted.
type Behaviour struct {
	Programs []Program `json:"programs"`
	// DeniedHosts are written as in the config. One without a port was only looked up.
	DeniedHosts []string `json:"denied_hosts,omitempty"`
	// Mounts are the volumes and other mounts in which it wrote.
	Mounts []string `json:"mounts,omitempty"`
	// MostTasks is the most processes and threads that it had at once.
	MostTasks int64 `json:"most_tasks"`
	// WasStopped means that it was told from outside to end, as a server is.
	WasStopped bool `json:"was_stopped,omitempty"`
	// HasGaps means that it did more than there was room for.
	HasGaps bool `json:"has_gaps,omitempty"`
}

// Executable names a program. One file is several programs if it is run under several names, as BusyBox is.
type Executable struct {
	// Path has no link in it, except that a script's is as it was run. All the programs
	// that the container made itself below one folder are one, with the path "FOLDER/**".
	Path string `json:"path"`
	// Called is the path by which it was run, if that is another.
	Called string `json:"called,omitempty"`
}

// Program is what all the runs of one program have done.
type Program struct {
	Executable
	Interpreters []string `json:"interpreters,omitempty"`
	// IsCommand means that it was started from outside the container.
	IsCommand bool         `json:"is_command,omitempty"`
	Syscalls  []string     `json:"syscalls"`
	Children  []Executable `json:"children,omitempty"`
	// Writes are the folders in and below which it changed files.
	Writes []string `json:"writes,omitempty"`
	// Hosts are those that it reached, each with its port.
	Hosts     []string `json:"hosts,omitempty"`
	LongestMS int64    `json:"longest_ms"`
	// WasStopped means that a run did not end by itself, and so could have been of any length.
	WasStopped bool `json:"was_stopped,omitempty"`
}

// BaselineVersion is the format of the baselines that this release writes.
const BaselineVersion = 1

// Baseline is the file that a profile's baseline names.
type Baseline struct {
	Version int `json:"version"`
	Behaviour
}
