package server

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

const (
	brief   = 200 * time.Millisecond
	forever = time.Minute
)

// dial sends a request, or the start of one, to a server that has these timeouts.
func dial(t *testing.T, p timeouts, handler http.HandlerFunc, request string) net.Conn {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	server.Config = p.server(handler)
	server.Start()
	t.Cleanup(server.Close)
	connection, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = connection.Close() })
	_ = connection.SetDeadline(time.Now().Add(forever / 2))
	if _, err := io.WriteString(connection, request); err != nil {
		t.Fatal(err)
	}
	return connection
}

const post = "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{}"

func TestASlowSenderIsDropped(t *testing.T) {
	for name, c := range map[string]struct {
		timeouts
		request string
	}{
		"in the header":    {timeouts{brief, forever, forever, forever}, post[:20]},
		"in the body":      {timeouts{forever, brief, forever, forever}, post[:len(post)-1]},
		"between requests": {timeouts{forever, forever, forever, brief}, post},
	} {
		readBody := func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body) }
		connection := dial(t, c.timeouts, readBody, c.request)
		if _, err := io.ReadAll(connection); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("one that stalls %s is kept", name)
		}
	}
}

func TestAStalledReaderEndsItsRequest(t *testing.T) {
	ended := make(chan error, 1)
	dial(t, timeouts{forever, forever, brief, forever}, func(w http.ResponseWriter, r *http.Request) {
		for range 256 {
			_, _ = w.Write(make([]byte, 1<<20))
		}
		ended <- r.Context().Err()
	}, post)
	select {
	case err := <-ended:
		if err == nil {
			t.Error("the request's context goes on")
		}
	case <-time.After(forever / 2):
		t.Error("the handler is still writing")
	}
}

func TestALongRunOutlastsEveryTimeout(t *testing.T) {
	const short = time.Second
	connection := dial(t, timeouts{short, short, short, brief}, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		select {
		case <-r.Context().Done():
		case <-time.After(2*short + brief):
			_, _ = io.WriteString(w, "the result")
		}
	}, post)
	if answer, err := io.ReadAll(connection); !strings.HasSuffix(string(answer), "the result") {
		t.Errorf("got %q and the error %v", answer, err)
	}
}
