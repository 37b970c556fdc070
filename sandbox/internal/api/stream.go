package api

import (
	"encoding/json"
	"hardened/sandbox"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/spool"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/runes"
)

const streamType = "application/x-ndjson"

// event is a line of a stream. It has one of its fields.
type event struct {
	Stage   *sandbox.Stage  `json:"stage,omitempty"`
	Output  *output         `json:"output,omitempty"`
	Omitted *omitted        `json:"omitted,omitempty"`
	Result  *sandbox.Result `json:"result,omitempty"`
	Error   *failure        `json:"error,omitempty"`
}

type output struct {
	Stream sandbox.Stream `json:"stream"`
	Text   string         `json:"text"`
	// Base64 has the exact bytes, if they are not UTF-8.
	Base64 []byte `json:"base64,omitempty"`
}

// omitted counts the output at the end that a stream left out, because its reader was too far behind.
type omitted struct {
	Bytes int `json:"bytes"`
}

// replyWithResult streams the progress of a run or an exec too, if the caller accepts that.
func (x *exchange) replyWithResult(work func(sandbox.Progress) (sandbox.Result, error)) error {
	if !strings.Contains(x.r.Header.Get("Accept"), streamType) {
		return x.reply(work(sandbox.Progress{}))
	}
	s := &stream{exchange: x, unfinished: map[sandbox.Stream][]byte{}, wake: make(chan struct{}, 1)}
	defer s.close()
	result, err := work(sandbox.Progress{
		Stage:  func(stage sandbox.Stage) { s.add(event{Stage: &stage}) },
		Output: func(name sandbox.Stream, chunk []byte) { s.print(name, chunk, false) },
	})
	for name := range s.unfinished {
		s.print(name, nil, true)
	}
	if err != nil && !s.hasBegun {
		return err
	}
	s.begin()
	if s.omitted.Bytes > 0 {
		_ = json.NewEncoder(&s.last).Encode(event{Omitted: &s.omitted})
	}
	if err == nil {
		err = x.encode(&s.last, event{Result: &result}, access.OutputSize(result))
	}
	if err != nil {
		_ = json.NewEncoder(&s.last).Encode(event{Error: x.failureOf(err)})
	}
	return nil
}

// stream never makes the work wait for the reader, since a program's budgets would run meanwhile.
// It sends its status with its first event, so that an error before that can have its own.
type stream struct {
	*exchange
	hasBegun bool
	// unfinished has the first bytes of a character that a chunk ended in.
	unfinished map[sandbox.Stream][]byte

	// backlog has the lines that the reader is yet to get, and last those that end the stream.
	backlog, last spool.Buffer
	// hasOverflowed keeps all later lines out of the backlog, so that what is streamed has no gap.
	hasOverflowed bool
	omitted       omitted
	wake          chan struct{}
	sender        sync.WaitGroup
}

func (s *stream) begin() {
	if !s.hasBegun {
		s.hasBegun = true
		s.set("Content-Type", streamType)
		s.set("X-Accel-Buffering", "no") // or nginx would hold the lines back
		s.sender.Go(s.forward)
	}
}

// forward need not report a failed write: that ends the request's context, and so the work.
func (s *stream) forward() {
	chunk := make([]byte, 32<<10)
	for range s.wake {
		if _, err := io.CopyBuffer(s.w, &s.backlog, chunk); err != nil {
			return
		}
		_ = http.NewResponseController(s.w).Flush()
	}
	_, _ = io.CopyBuffer(s.w, &s.last, chunk)
}

// close waits until the reader has had all, or has gone.
func (s *stream) close() {
	close(s.wake)
	s.sender.Wait()
	s.backlog.Close()
	s.last.Close()
}

func (s *stream) add(e event) {
	s.begin()
	if !s.hasOverflowed {
		s.hasOverflowed = json.NewEncoder(&s.backlog).Encode(e) != nil
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// print holds back a last character that more bytes could complete, unless the stream is at its end.
func (s *stream) print(name sandbox.Stream, chunk []byte, isEnd bool) {
	printed := slices.Concat(s.unfinished[name], chunk)
	text := make([]byte, len(printed)*len("\ufffd"))
	size, whole, _ := runes.ReplaceIllFormed().Transform(text, printed, isEnd)
	s.unfinished[name] = printed[whole:]
	if whole > 0 {
		piece := output{Stream: name, Text: string(text[:size])}
		if size != whole { // each byte that was replaced has grown
			piece.Base64 = printed[:whole]
		}
		s.add(event{Output: &piece})
	}
	if s.hasOverflowed {
		s.omitted.Bytes += whole
	}
}
