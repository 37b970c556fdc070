package api

import (
	"context"
	"encoding/json"
	"hardened/sandbox"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/spool"
	"io"
	"net/http"
	"strconv"
)

// reply fails only before it has sent anything: once the status has gone, no error can be told.
func reply(w http.ResponseWriter, r *http.Request, status int, value any) error {
	result, _ := value.(sandbox.Result) // any other value is small
	var body spool.Buffer
	defer body.Close()
	if err := encode(r.Context(), &body, value, access.OutputSize(result)); err != nil {
		return err
	}
	w.Header().Set("Content-Type", jsonType)
	send(w, status, &body)
	return nil
}

// encode moves a value of about that size out of memory, so that a slow reader keeps none of it there.
func encode(ctx context.Context, to *spool.Buffer, value any, size int64) error {
	release, err := spool.Reserve(ctx, size)
	if err != nil {
		return err
	}
	defer release()
	return json.NewEncoder(to).Encode(value)
}

// send states the length, so that a caller can tell an answer that was cut short.
func send(w http.ResponseWriter, status int, body *spool.Buffer) {
	w.Header().Set("Content-Length", strconv.FormatInt(body.Len(), 10))
	w.WriteHeader(status)
	_, _ = io.Copy(w, body)
}

// spooledResponse takes a whole response without waiting for its reader.
type spooledResponse struct {
	header http.Header
	status int
	body   spool.Buffer
	err    error
}

func (s *spooledResponse) Header() http.Header    { return s.header }
func (s *spooledResponse) WriteHeader(status int) { s.status = status }

func (s *spooledResponse) Write(p []byte) (count int, _ error) {
	if s.err == nil {
		count, s.err = s.body.Write(p)
	}
	return count, s.err
}
