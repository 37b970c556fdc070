package backlog

import (
	"bytes"
	"context"
	"errors"
	"hardened/sandbox/internal/lasting"
	"io"
	"slices"
	"testing"
	"testing/synctest"
)

// fill appends bytes that each tell their offset.
func fill(l *Log, size int) {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(i % 251)
	}
	for piece := range slices.Chunk(data, 4096) {
		l.Append(lasting.Stdout, piece)
	}
	l.Close()
}

// count reads to the end, and checks each byte against its offset.
func count(t *testing.T, r *Reader) (size int) {
	t.Helper()
	defer r.Close()
	for {
		output, err := r.Next(t.Context())
		if errors.Is(err, io.EOF) {
			return size
		}
		for i, b := range output.Data {
			if at := int(output.Offset) + i; b != byte(at%251) {
				t.Fatalf("the byte at %d is wrong", at)
			}
		}
		size += len(output.Data)
	}
}

func TestALogKeepsItsEnd(t *testing.T) {
	for written, want := range map[int]int{0: 0, MaxKept: MaxKept, MaxKept + pieceSize: MaxKept, 5 * MaxKept: MaxKept} {
		l := new(Set).New()
		fill(l, written)
		if got := count(t, l.Follow(0)); got != want {
			t.Errorf("of %d bytes it kept %d", written, got)
		}
	}
}

func TestAReaderBeginsWhereItAsks(t *testing.T) {
	l := new(Set).New()
	fill(l, 100_000)
	for offset, want := range map[int64]int{-1: 0, 1: 99_999, pieceSize: 100_000 - pieceSize, 100_000: 0, 1 << 40: 0} {
		if got := count(t, l.Follow(offset)); got != want {
			t.Errorf("from %d it read %d bytes", offset, got)
		}
	}
}

func TestAWriterWaitsOnlyForAReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := new(Set).New()
		slow, leaving := l.Follow(0), l.Follow(0)
		go fill(l, 3*MaxKept)
		synctest.Wait()
		if l.end != MaxUnread {
			t.Errorf("the writer is %d bytes ahead", l.end)
		}
		leaving.Close()
		if got := count(t, slow); got != 3*MaxKept {
			t.Errorf("the reader got %d bytes", got)
		}
	})
}

func TestTalkativeLogsShareTheBoundAndSpareAQuietOne(t *testing.T) {
	var set Set
	quiet := set.New()
	fill(quiet, 100)
	for range 20 {
		fill(set.New(), MaxKept)
	}
	total := 0
	for _, l := range set.logs {
		total += count(t, l.Follow(0))
	}
	if total > MaxTotal || total < MaxTotal-MaxKept || count(t, quiet.Follow(0)) != 100 {
		t.Errorf("%d bytes are kept, and %d of the quiet log", total, count(t, quiet.Follow(0)))
	}
	for _, l := range slices.Clone(set.logs) {
		l.Forget()
	}
	if set.cost != 0 {
		t.Errorf("%d bytes are still counted", set.cost)
	}
}

func TestStreamsThatAlternateStayApartAndBounded(t *testing.T) {
	l := new(Set).New()
	for range 20_000 {
		l.Append(lasting.Stdout, []byte("o"))
		l.Append(lasting.Stderr, []byte("e"))
	}
	if len(l.pieces) > MaxKept/pieceCost {
		t.Errorf("it keeps %d pieces", len(l.pieces))
	}
	output, _ := l.Follow(39_999).Next(t.Context())
	if output.Stream != lasting.Stderr || !bytes.Equal(output.Data, []byte("e")) {
		t.Errorf("the last is %+v", output)
	}
}

func TestAReaderStopsWaitingWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 1)
		defer cancel()
		if _, err := new(Set).New().Follow(0).Next(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
	})
}
