package spool

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"testing"
)

func newBuffer(t *testing.T) *Buffer {
	dir = t.TempDir()
	b := &Buffer{}
	t.Cleanup(b.Close)
	return b
}

func TestABufferFillsToItsBoundAndKeepsItsOrderAroundTheRing(t *testing.T) {
	const size = 100_003 // so that a piece straddles the ring's end
	b := newBuffer(t)
	piece := func(number int) []byte { return bytes.Repeat([]byte{byte(number)}, size) }
	written, read := 0, 0
	fill := func() {
		for ; ; written++ {
			if _, err := b.Write(piece(written)); errors.Is(err, ErrFull) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
		}
		if held := b.Len(); held <= MaxSize-size || held > MaxSize+Small {
			t.Fatalf("it is full with %d bytes", held)
		}
	}
	readUpTo := func(last int) {
		for got := make([]byte, size); read < last; read++ {
			if _, err := io.ReadFull(b, got); err != nil || !bytes.Equal(got, piece(read)) {
				t.Fatalf("piece %d differs, with the error %v", read, err)
			}
		}
	}
	fill()
	readUpTo(10)
	fill()
	readUpTo(written)
	if _, err := b.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("an empty buffer gives %v", err)
	}
	if names, _ := os.ReadDir(dir); len(names) > 0 {
		t.Errorf("its file has a name: %v", names)
	}
}

func TestOnlyALargeMessageWaitsForAnother(t *testing.T) {
	gone, leave := context.WithCancel(t.Context())
	leave()
	release, _ := Reserve(t.Context(), Small+1)
	if _, err := Reserve(gone, Small); err != nil {
		t.Errorf("a small one: %v", err)
	}
	if _, err := Reserve(gone, Small+1); !errors.Is(err, context.Canceled) {
		t.Errorf("a second large one: %v", err)
	}
	release()
	release()
	release, _ = Reserve(t.Context(), Small+1)
	release()
}
