package llm

import (
	"context"
	"time"
)

// RecordPauses makes the client note each pause, and not take it.
func (c *Client) RecordPauses() *[]time.Duration {
	var pauses []time.Duration
	c.sleep = func(_ context.Context, pause time.Duration) error {
		pauses = append(pauses, pause)
		return nil
	}
	return &pauses
}
