package lasting

import "time"

// Sample is what a sandbox used at one moment.
type Sample struct {
	Time time.Time `json:"time"`
	// CPUPercent is of its limit, since the sample before.
	CPUPercent  float64 `json:"cpu_percent"`
	MemoryBytes int64   `json:"memory_bytes"`
	// DiskWrittenBytes is what counts against the budget disk_write.
	DiskWrittenBytes int64 `json:"disk_written_bytes"`
}
