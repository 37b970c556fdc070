package server

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"
)

// Each transfer takes twice the timeout, in pieces that come far more often than that.
func TestASlowCallerThatKeepsGoingIsServed(t *testing.T) {
	const timeout, pieces, pieceSize = 3 * time.Second, 120, 256 << 10
	p := timeouts{forever, timeout, timeout, forever}
	slowly := func(t *testing.T, to io.Writer, from io.Reader) {
		for range pieces {
			time.Sleep(2 * timeout / pieces)
			if _, err := io.CopyN(to, from, pieceSize); err != nil {
				t.Fatal(err)
			}
		}
	}
	t.Run("sending", func(t *testing.T) {
		t.Parallel()
		connection := dial(t, p, func(w http.ResponseWriter, r *http.Request) {
			size, err := io.Copy(io.Discard, r.Body)
			_, _ = fmt.Fprint(w, size, err, r.Context().Err())
		}, fmt.Sprintf("POST / HTTP/1.0\r\nContent-Length: %d\r\n\r\n", pieces*pieceSize))
		slowly(t, connection, bytes.NewReader(make([]byte, pieces*pieceSize)))
		if answer, _ := io.ReadAll(connection); !bytes.HasSuffix(answer, fmt.Append(nil, pieces*pieceSize, nil, nil)) {
			t.Errorf("got %q", answer)
		}
	})
	t.Run("reading", func(t *testing.T) {
		t.Parallel()
		slowly(t, io.Discard, dial(t, p, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(make([]byte, pieces*pieceSize))
		}, post))
	})
}
