package broker

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

const (
	// decodedSize exceeds the window of flate, whose decoder then hands over all that it has in one read.
	decodedSize = 32<<10 + 1
	// maxUnsearched is room for a few of zstd's blocks, which are the largest.
	maxUnsearched = 512 << 10
)

// WithheldError is for a compressed response that has a secret in it, or cannot be searched for one.
type WithheldError struct{ Reason string }

func (e *WithheldError) Error() string { return "its answer " + e.Reason }

var (
	errHasSecret   = &WithheldError{"has the key in compressed form"}
	errUndecodable = &WithheldError{"is not compressed as it says"}
)

// searcher passes on compressed bytes as they are, each once it has searched all that they decode to.
type searcher struct {
	mask    *Mask
	coding  coding
	source  *recorder
	input   *bufio.Reader // of source
	decoder io.Reader
	// decoded has the end of what has been searched, and room for a read after it.
	decoded []byte
	// cleared is how many of the recorded bytes may go.
	cleared int
	// isDecoded means that the compressed data has ended.
	isDecoded bool
	err       error
}

func (m *Mask) newSearcher(from io.Reader, c coding) *searcher {
	source := &recorder{from: from}
	return &searcher{
		mask: m, coding: c, source: source, input: bufio.NewReader(source),
		decoded: make([]byte, 0, m.longest+decodedSize),
	}
}

func (s *searcher) Read(buffer []byte) (int, error) {
	for s.cleared == 0 && s.err == nil {
		s.err = s.searchMore()
	}
	if s.cleared == 0 {
		return 0, s.err
	}
	size, _ := s.source.recorded.Read(buffer[:min(len(buffer), s.cleared)])
	s.cleared -= size
	return size, nil
}

func (s *searcher) searchMore() (err error) {
	if s.isDecoded {
		return s.clearPadding()
	}
	if s.decoder == nil {
		if _, err := s.input.Peek(1); err != nil {
			return err // an empty body is no mistake
		}
		s.decoder, err = s.coding.decode(s.input)
		if err != nil {
			return s.failure()
		}
	}
	kept := copy(s.decoded, s.decoded[max(len(s.decoded)-s.mask.longest, 0):])
	size, err := s.decoder.Read(s.decoded[kept : kept+decodedSize])
	s.decoded = s.decoded[:kept+size]
	switch {
	case s.mask.isIn(s.decoded):
		return errHasSecret
	case errors.Is(err, io.EOF):
		s.isDecoded = true
	case err != nil:
		return s.failure()
	case size < decodedSize && s.mask.unfinished(s.decoded) == 0:
		// After a short read, the decoder has nothing more of the input that it has taken.
		s.cleared = s.source.recorded.Len() - s.input.Buffered()
	}
	return nil
}

// clearPadding lets zeros follow the compressed data, since they hide nothing.
func (s *searcher) clearPadding() error {
	_, err := s.input.Peek(1)
	padding, _ := s.input.Peek(s.input.Buffered())
	if err != nil && !errors.Is(err, io.EOF) || len(bytes.TrimLeft(padding, "\x00")) > 0 {
		return s.failure()
	}
	_, _ = s.input.Discard(len(padding))
	s.cleared = s.source.recorded.Len()
	return err
}

// failure tells a transfer that broke from data that is wrong.
func (s *searcher) failure() error {
	if s.source.err != nil && !errors.Is(s.source.err, io.EOF) {
		return s.source.err
	}
	return errUndecodable
}

// recorder keeps what is read through it.
type recorder struct {
	from     io.Reader
	recorded bytes.Buffer
	err      error
}

func (r *recorder) Read(buffer []byte) (size int, err error) {
	if r.recorded.Len() > maxUnsearched {
		return 0, errUndecodable
	}
	size, r.err = r.from.Read(buffer)
	r.recorded.Write(buffer[:size])
	return size, r.err
}

// messageSearcher is for gRPC and Connect, which compress each message by itself.
type messageSearcher struct {
	mask    *Mask
	coding  coding
	from    io.Reader
	message io.Reader
}

func (s *messageSearcher) Read(buffer []byte) (int, error) {
	if s.message == nil {
		const isCompressed = 1
		head := make([]byte, 5) // flags and length
		if _, err := io.ReadFull(s.from, head); err != nil {
			return 0, err
		}
		content := io.LimitReader(s.from, int64(binary.BigEndian.Uint32(head[1:])))
		if head[0]&isCompressed != 0 {
			content = s.mask.newSearcher(content, s.coding)
		}
		s.message = io.MultiReader(bytes.NewReader(head), content)
	}
	size, err := s.message.Read(buffer)
	if errors.Is(err, io.EOF) {
		s.message, err = nil, nil
	}
	return size, err
}
