package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// line is one of a stream about a lasting sandbox.
type line struct {
	Process *Process
	Event
	Change *Change
	Error  *Error
}

type lines struct {
	body    io.ReadCloser
	decoder *json.Decoder
}

func linesOf(body io.ReadCloser) lines { return lines{body, json.NewDecoder(body)} }

// next passes over keep-alives, and the events of a later release.
func (l lines) next(isWanted func(line) bool) (line, error) {
	for {
		var next line
		switch err := l.decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return line{}, fmt.Errorf("the stream has ended: %w", io.ErrUnexpectedEOF)
		case err != nil:
			return line{}, fmt.Errorf("the stream has ended: %w", err)
		case next.Error != nil:
			return line{}, next.Error
		case isWanted(next):
			return next, nil
		}
	}
}

// Close ends the stream.
func (l lines) Close() error { return l.body.Close() }
