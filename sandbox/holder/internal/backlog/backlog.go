// Package backlog keeps the recent output of a sandbox's processes, for those who are attached and those who will be.
package backlog

import (
	"context"
	"hardened/sandbox/internal/lasting"
	"io"
	"slices"
	"sort"
	"sync"
)

// The bounds, in bytes.
const (
	// MaxKept is for one process, and MaxTotal for all. What an attached reader has yet to get is kept beyond them.
	MaxKept  = 1 << 20
	MaxTotal = 16 << 20
	// MaxUnread is how far a writer gets ahead of its slowest reader.
	MaxUnread = 64 << 10

	pieceSize = 32 << 10
	// pieceCost stands for a piece's own memory, or output that changes streams at each byte would take much more.
	pieceCost = 64
)

// Set is the logs that share one bound. The zero value is ready.
type Set struct {
	mu   sync.Mutex
	logs []*Log
	cost int
}

// Log is the output of one process.
type Log struct {
	set      *Set
	changed  sync.Cond
	pieces   []lasting.Output
	cost     int
	end      int64
	readers  []*Reader
	isClosed bool
}

// New returns an empty log.
func (s *Set) New() *Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := &Log{set: s, changed: sync.Cond{L: &s.mu}}
	s.logs = append(s.logs, l)
	return l
}

// Append copies the data. It waits only for a reader that is behind.
func (l *Log) Append(stream lasting.Stream, data []byte) {
	l.set.mu.Lock()
	defer l.set.mu.Unlock()
	for l.end-l.firstUnread() >= MaxUnread {
		l.changed.Wait()
	}
	last := len(l.pieces) - 1
	if last < 0 || l.pieces[last].Stream != stream || len(l.pieces[last].Data)+len(data) > pieceSize {
		l.pieces = append(l.pieces, lasting.Output{Stream: stream, Offset: l.end})
		l.charge(pieceCost)
		last++
	}
	l.pieces[last].Data = append(l.pieces[last].Data, data...)
	l.charge(len(data))
	l.end += int64(len(data))
	l.trim()
	l.changed.Broadcast()
}

func (l *Log) charge(cost int) {
	l.cost += cost
	l.set.cost += cost
}

func (l *Log) firstUnread() int64 {
	first := l.end
	for _, reader := range l.readers {
		first = min(first, reader.offset)
	}
	return first
}

// trim takes from the largest logs, so that a talkative process does not push out a quiet one's output.
func (l *Log) trim() {
	for l.canDrop() && l.cost-len(l.pieces[0].Data) > MaxKept {
		l.drop()
	}
	for l.set.cost > MaxTotal {
		var largest *Log
		for _, other := range l.set.logs {
			if other.canDrop() && (largest == nil || other.cost > largest.cost) {
				largest = other
			}
		}
		if largest == nil {
			return
		}
		largest.drop()
	}
}

func (l *Log) canDrop() bool { return len(l.pieces) > 0 && endOf(l.pieces[0]) <= l.firstUnread() }

func (l *Log) drop() {
	l.charge(-pieceCost - len(l.pieces[0].Data))
	l.pieces[0] = lasting.Output{}
	l.pieces = l.pieces[1:]
}

func endOf(piece lasting.Output) int64 { return piece.Offset + int64(len(piece.Data)) }

// Close says that no more will be appended.
func (l *Log) Close() {
	l.set.mu.Lock()
	defer l.set.mu.Unlock()
	l.isClosed = true
	l.changed.Broadcast()
}

// Forget takes a closed log out of its set. Its readers can read on.
func (l *Log) Forget() {
	l.set.mu.Lock()
	defer l.set.mu.Unlock()
	l.set.logs = slices.DeleteFunc(l.set.logs, func(other *Log) bool { return other == l })
	l.set.cost -= l.cost
}

// Reader misses nothing of a log, until it is closed.
type Reader struct {
	log    *Log
	offset int64
}

// Follow begins at an offset, or as near to it as it can. A negative one means the end.
func (l *Log) Follow(offset int64) *Reader {
	l.set.mu.Lock()
	defer l.set.mu.Unlock()
	r := &Reader{l, l.end}
	if offset >= 0 && len(l.pieces) > 0 {
		r.offset = min(max(offset, l.pieces[0].Offset), l.end)
	}
	l.readers = append(l.readers, r)
	return r
}

// Next waits for output, which the caller must not change. The error is [io.EOF] after the last.
func (r *Reader) Next(ctx context.Context) (lasting.Output, error) {
	l := r.log
	defer context.AfterFunc(ctx, func() {
		l.set.mu.Lock()
		defer l.set.mu.Unlock()
		l.changed.Broadcast()
	})()
	l.set.mu.Lock()
	defer l.set.mu.Unlock()
	for r.offset == l.end {
		if l.isClosed {
			return lasting.Output{}, io.EOF
		}
		if err := ctx.Err(); err != nil {
			return lasting.Output{}, err
		}
		l.changed.Wait()
	}
	piece := l.pieces[sort.Search(len(l.pieces), func(i int) bool { return endOf(l.pieces[i]) > r.offset })]
	piece.Data = piece.Data[r.offset-piece.Offset:]
	piece.Offset = r.offset
	r.offset = endOf(piece)
	l.changed.Broadcast()
	return piece, nil
}

// Close lets the writer go on without it.
func (r *Reader) Close() {
	l := r.log
	l.set.mu.Lock()
	defer l.set.mu.Unlock()
	l.readers = slices.DeleteFunc(l.readers, func(other *Reader) bool { return other == r })
	l.changed.Broadcast()
}
