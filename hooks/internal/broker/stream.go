package broker

import (
	"bytes"
	"io"
	"sync"
	"time"
)

// quiet is how long a stream's last word is held back for the rest of it.
const quiet = 200 * time.Millisecond

// Copy copies a stream without the secrets, wherever they fall between its pieces, and delays nothing that ends a word.
func (m *Mask) Copy(to io.Writer, from io.Reader) error {
	s := &stream{mask: m, to: to}
	s.timer = time.AfterFunc(quiet, s.giveUpWaiting)
	defer s.timer.Stop()
	if _, err := io.Copy(s, from); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.release(0)
}

// stream holds back any word that could be the start of a secret. Holding back only true starts
// would tell a workload, by the delay of an echo, whether it had guessed a secret's next letter.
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
	word := 0
	for word < min(len(s.raw), s.mask.longest-1) && isInKeys(s.raw[len(s.raw)-1-word]) {
		word++
	}
	err := s.release(max(word, s.halfASecret()))
	s.timer.Reset(quiet)
	return len(piece), err
}

func (s *stream) giveUpWaiting() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.release(s.halfASecret()) // the next write fails too
}

// halfASecret is the length of the stream's end if that is at least the first half of a secret, which no guess will be.
func (s *stream) halfASecret() (longest int) {
	for _, form := range s.mask.forms[:s.mask.unguessable] {
		for length := len(form) - 1; length > longest && length >= len(form)/2; length-- {
			if bytes.HasSuffix(s.raw, form[:length]) {
				longest = length
			}
		}
	}
	return longest
}

// release sends all but the last bytes, and keeps enough of what has gone to know the rest of a secret.
func (s *stream) release(held int) (err error) {
	if end := len(s.shown) - held; end > s.sent {
		_, err = s.to.Write(s.shown[s.sent:end])
		s.sent = end
	}
	if old := min(s.sent, len(s.raw)-s.mask.longest); old > 0 {
		s.raw, s.shown, s.sent = append(s.raw[:0], s.raw[old:]...), append(s.shown[:0], s.shown[old:]...), s.sent-old
	}
	return err
}

func isInKeys(c byte) bool {
	return c > ' ' && c < 0x7f && c != '"' && c != '}' && c != ']' && c != '>'
}
