// Package output takes in what a command prints, in bounded memory.
package output

import "strings"

// endSize is room for a stack trace.
const endSize = 64 << 10

// Capture passes a stream on, and keeps its start and its end.
type Capture struct {
	most   int
	passOn func([]byte)
	start  strings.Builder
	end    []byte
	size   int64
}

// NewCapture keeps at most so many bytes of the start. The function may be nil.
func NewCapture(most int, passOn func([]byte)) *Capture { return &Capture{most: most, passOn: passOn} }

func (c *Capture) Write(chunk []byte) (int, error) {
	if len(chunk) == 0 {
		return 0, nil
	}
	room := min(c.most-c.start.Len(), len(chunk))
	c.start.Write(chunk[:room])
	c.end = append(c.end, chunk[room:]...)
	c.size += int64(len(chunk))
	if excess := len(c.end) - endSize; excess > endSize {
		c.end = append(c.end[:0], c.end[excess:]...)
	}
	if c.passOn != nil {
		c.passOn(chunk)
	}
	return len(chunk), nil
}

// Size counts all that was written.
func (c *Capture) Size() int64 { return c.size }

// Start returns a copy of at most so many of the first bytes, which does not keep the rest in memory.
func (c *Capture) Start(most int) string {
	return strings.Clone(c.start.String()[:min(most, c.start.Len())])
}

// Ends returns all that was kept, with a mark where something was left out.
func (c *Capture) Ends() string {
	if int64(c.start.Len()+len(c.end)) == c.size {
		return c.start.String() + string(c.end)
	}
	return c.start.String() + "\n…\n" + string(c.end)
}
