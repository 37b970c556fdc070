package relay

import "hardened/hooks/internal/jail"

// LimitCPU holds the relay of the container with a token to so much CPU. A filter costs more than the printing does.
func LimitCPU(token string, milliCPUs int64) error {
	return jail.LimitCPU(token+"-"+Command, milliCPUs)
}
