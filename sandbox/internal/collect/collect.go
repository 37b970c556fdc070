// Package collect keeps the end of what a lasting sandbox's process prints.
package collect

import (
	"context"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"unicode/utf8"
)

// The bounds on what one request sends to a process.
const (
	MaxInput  = 1 << 20
	MaxSignal = 64
)

// leastKept is what a tail keeps even if it may hold no more.
const leastKept = 8 << 10

// Tail is the end of one stream.
type Tail struct {
	hold  func(size int) error
	most  int
	kept  []byte
	total int64
}

func (t *Tail) add(data []byte) {
	if growth := min(len(data), t.most-len(t.kept)); growth > 0 && t.hold(growth) != nil {
		t.most = min(t.most, max(len(t.kept), leastKept))
	}
	t.total += int64(len(data))
	t.kept = append(t.kept, data...)
	t.kept = t.kept[max(len(t.kept)-t.most, 0):]
}

// End returns what is kept, and how many bytes came before. It cuts no character in two.
func (t *Tail) End() (kept []byte, omitted int64) {
	kept = t.kept
	isCut := t.total > int64(len(kept))
	for range utf8.UTFMax - 1 {
		if isCut && len(kept) > 0 && !utf8.RuneStart(kept[0]) {
			kept = kept[1:]
		}
	}
	return kept, t.total - int64(len(kept))
}

// Output is what has been read of a process. A terminal's counts as stdout.
type Output struct {
	Stdout, Stderr Tail
	// Offset is where to attach for the rest, and Lost counts the bytes that the holder no longer had.
	Offset, Lost int64
	// Exit is nil until it has been read.
	Exit *lasting.Exit
}

// New is for an attachment at that offset. It keeps so many bytes of each stream, or fewer once hold refuses.
func New(most int, offset int64, hold func(size int) error) *Output {
	tail := Tail{hold: hold, most: most}
	return &Output{Stdout: tail, Stderr: tail, Offset: offset}
}

// Read goes on until the exit, or an error.
func (o *Output) Read(attachment *holderapi.Attachment) error {
	for o.Exit == nil {
		event, err := attachment.Next()
		if err != nil {
			return err
		}
		o.Exit = event.Exit
		if event.Output != nil {
			o.add(*event.Output)
		}
	}
	return nil
}

func (o *Output) add(piece lasting.Output) {
	o.Lost += max(piece.Offset-o.Offset, 0)
	o.Offset = piece.Offset + int64(len(piece.Data))
	if piece.Stream == lasting.Stderr {
		o.Stderr.add(piece.Data)
	} else {
		o.Stdout.add(piece.Data)
	}
}

// Feed gives a process all of its input. It reports no error, since a process need not read any.
func Feed(ctx context.Context, holder holderapi.Client, pid int, input []byte) {
	_ = holder.Input(ctx, pid, input)
	_ = holder.CloseInput(ctx, pid)
}
