package broker

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	// longWait is how long what could begin a secret is held back for the rest of it.
	longWait = 200 * time.Millisecond
	// shortWait is for up to fewBytes, with which ordinary messages often end.
	shortWait = 2 * time.Millisecond
	fewBytes  = 2
	// pieceSize is that of a TLS record.
	pieceSize = 16 << 10
)

// Copy copies a stream without the secrets, wherever they fall between its pieces.
// It delays only what could begin one.
func (m *Mask) Copy(to io.Writer, from io.Reader) error {
	s := &stream{mask: m, to: to}
	s.timer = time.AfterFunc(longWait, s.flush)
	defer s.timer.Stop()
	_, err := io.CopyBuffer(s, struct{ io.Reader }{from}, make([]byte, pieceSize))
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		return errors.Join(err, s.release(m.halfASecret(s.raw)))
	}
	return s.release(0)
}

// stream masks what is written to it, and passes it on.
type stream struct {
	mask  *Mask
	to    io.Writer
	timer *time.Timer

	mu         sync.Mutex
	raw, shown []byte // the latest bytes, as they came and as they go
	sent       int    // how many of those have gone
}

func (s *stream) Write(piece []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.raw, s.shown = append(s.raw, piece...), append(s.shown, piece...)
	s.mask.cover(s.shown, s.raw)
	held := max(s.mask.partOfPrefix(s.raw), s.mask.unfinished(s.raw))
	err := s.release(held)
	if held > fewBytes {
		s.timer.Reset(longWait)
	} else if held > 0 {
		s.timer.Reset(shortWait)
	}
	return len(piece), err
}

func (s *stream) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.release(s.mask.halfASecret(s.raw)) // the next write fails too
}

// release sends all but the last bytes, and keeps enough of what has gone to know the rest of a secret.
func (s *stream) release(held int) (err error) {
	if end := len(s.shown) - held; end > s.sent {
		_, err = s.to.Write(s.shown[s.sent:end])
		s.sent = end
	}
	if old := min(s.sent, len(s.raw)-s.mask.longest); old > 0 {
		s.raw = append(s.raw[:0], s.raw[old:]...)
		s.shown = append(s.shown[:0], s.shown[old:]...)
		s.sent -= old
	}
	return err
}

// prefix is as much of a secret as decides whether a word is held back. If all of it did, the delay
// of an echo would tell a workload whether it had guessed the next letter, and so in time the whole.
func prefix(form []byte) []byte {
	const longest = 8
	return form[:min(len(form)/4, longest)]
}

// partOfPrefix is the length of a text's end if a secret's prefix begins so.
func (m *Mask) partOfPrefix(text []byte) (longest int) {
	for _, form := range m.forms {
		longest = max(longest, overlap(text, prefix(form), 1))
	}
	return longest
}

// unfinished is the length of a text's end if that is a secret's prefix and any more of a word, or half a secret.
func (m *Mask) unfinished(text []byte) int {
	word := text[max(len(text)-m.longest, 0):]
	word = word[bytes.LastIndexFunc(word, endsAWord)+1:]
	longest := m.halfASecret(text)
	for _, form := range m.forms {
		end := word[max(len(word)-len(form)+1, 0):]
		if at := bytes.Index(end, prefix(form)); at >= 0 {
			longest = max(longest, len(end)-at)
		}
	}
	return longest
}

// halfASecret is the length of a text's end if that is at least the first half of a secret, which no guess will be.
func (m *Mask) halfASecret(text []byte) (longest int) {
	for _, form := range m.forms[:m.unguessable] {
		longest = max(longest, overlap(text, form[:len(form)-1], len(form)/2))
	}
	return longest
}

// overlap is the length of the longest end of a text with which next begins, or zero if that is below least.
func overlap(text, next []byte, least int) int {
	for length := min(len(text), len(next)); length >= least; length-- {
		if bytes.HasSuffix(text, next[:length]) {
			return length
		}
	}
	return 0
}

func endsAWord(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"}]>`, r) }
