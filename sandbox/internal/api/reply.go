package api

import (
	"encoding/json"
	"fmt"
	"hardened/sandbox"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/spool"
	"io"
	"net/http"
)

func (x *exchange) set(header, value string) { x.w.Header().Set(header, value) }

// reply passes on the error of the call that made the value. It fails only before it has sent anything.
func (x *exchange) reply(value any, err error) error {
	if err != nil {
		return err
	}
	result, _ := value.(sandbox.Result) // any other value is small
	return x.replyOfSize(value, access.OutputSize(result))
}

func (x *exchange) replyOfSize(value any, size int64) error {
	var body spool.Buffer
	defer body.Close()
	if err := x.encode(&body, value, size); err != nil {
		return err
	}
	x.set("Content-Type", jsonType)
	x.send(&body)
	return nil
}

// acknowledge is reply for a call that makes no value.
func (x *exchange) acknowledge(err error) error {
	if err == nil {
		x.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// encode moves a value of about that size out of memory, so that a slow reader keeps none of it there.
func (x *exchange) encode(to *spool.Buffer, value any, size int64) error {
	release, err := spool.Reserve(x.r.Context(), size)
	if err != nil {
		return err
	}
	defer release()
	return json.NewEncoder(to).Encode(value)
}

// send states the length, so that a caller can tell an answer that was cut short.
func (x *exchange) send(body *spool.Buffer) {
	x.set("Content-Length", fmt.Sprint(body.Len()))
	x.w.WriteHeader(x.status)
	_, _ = io.Copy(x.w, body)
}

// spooledResponse takes a whole response without waiting for its reader.
type spooledResponse struct {
	*exchange
	body spool.Buffer
	err  error
}

func (s *spooledResponse) Header() http.Header    { return s.w.Header() }
func (s *spooledResponse) WriteHeader(status int) { s.status = status }

func (s *spooledResponse) Write(p []byte) (count int, _ error) {
	if s.err == nil {
		count, s.err = s.body.Write(p)
	}
	return count, s.err
}
