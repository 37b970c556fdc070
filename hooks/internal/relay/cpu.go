package relay

import "hardened/hooks/internal/jail"

// CapCPU holds the relay of the container with a token to so much CPU. A filter costs more than the printing does.
func CapCPU(token string, milliCPUs int64) error { return jail.CapCPU(token+"-"+Command, milliCPUs) }
