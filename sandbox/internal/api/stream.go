package api

import (
	"encoding/json"
	"hardened/sandbox"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

const streamType = "application/x-ndjson"

// event is a line of a stream. It has one of its fields.
type event struct {
	Stage  *sandbox.Stage  `json:"stage,omitempty"`
	Output *output         `json:"output,omitempty"`
	Result *sandbox.Result `json:"result,omitempty"`
	Error  *failure        `json:"error,omitempty"`
}

type output struct {
	Stream sandbox.Stream `json:"stream"`
	Text   string         `json:"text"`
}

// replyWithResult streams the work's progress too, if the caller accepts that.
func replyWithResult(w http.ResponseWriter, r *http.Request, work func(sandbox.Progress) (sandbox.Result, error)) error {
	if !strings.Contains(r.Header.Get("Accept"), streamType) {
		result, err := work(sandbox.Progress{})
		if err != nil {
			return err
		}
		return reply(w, http.StatusOK, result)
	}
	s := stream{w: w, unfinished: map[sandbox.Stream][]byte{}}
	result, err := work(sandbox.Progress{Stage: func(stage sandbox.Stage) { s.send(event{Stage: &stage}) }, Output: s.print})
	for name, rest := range s.unfinished {
		s.sendText(name, rest)
	}
	switch {
	case err == nil:
		s.send(event{Result: &result})
	case s.hasBegun:
		s.send(event{Error: failureOf(r, err)})
	default:
		return err
	}
	return nil
}

// stream sends its status with its first event, so that an error before that can have its own.
type stream struct {
	w        http.ResponseWriter
	hasBegun bool
	// unfinished has the first bytes of a character that a chunk ended in.
	unfinished map[sandbox.Stream][]byte
}

// send need not report a failed write: that ends the request's context, and so the work.
func (s *stream) send(e event) {
	if !s.hasBegun {
		s.hasBegun = true
		s.w.Header().Set("Content-Type", streamType)
		s.w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the lines back
	}
	if json.NewEncoder(s.w).Encode(e) == nil {
		_ = http.NewResponseController(s.w).Flush()
	}
}

func (s *stream) print(name sandbox.Stream, chunk []byte) {
	text := slices.Concat(s.unfinished[name], chunk)
	end := endOfCharacters(text)
	s.sendText(name, text[:end])
	s.unfinished[name] = text[end:]
}

func (s *stream) sendText(name sandbox.Stream, text []byte) {
	if len(text) > 0 {
		s.send(event{Output: &output{name, string(text)}})
	}
}

// endOfCharacters leaves out a last character that more bytes could complete.
func endOfCharacters(text []byte) int {
	for start := max(len(text)-utf8.UTFMax+1, 0); start < len(text); start++ {
		if !utf8.FullRune(text[start:]) {
			return start
		}
	}
	return len(text)
}
