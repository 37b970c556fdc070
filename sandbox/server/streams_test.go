package server

import (
	"errors"
	"fmt"
	"hardened/sandbox/internal/access"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

// A test stays quiet for longer than any of these.
const patience, quiet = 700 * time.Millisecond, 2500 * time.Millisecond

var impatient = timeouts{forever, patience, patience, forever}

// poster sends a body to a handler, and returns the answer's.
type poster func(io.Reader, http.HandlerFunc) io.Reader

// overBoth runs a test with HTTP/1.1 and with HTTP/2.
func overBoth(t *testing.T, test func(*testing.T, poster)) {
	t.Parallel()
	for _, major := range []int{1, 2} {
		t.Run(fmt.Sprint("HTTP ", major), func(t *testing.T) {
			t.Parallel()
			test(t, func(body io.Reader, handler http.HandlerFunc) io.Reader {
				server := httptest.NewUnstartedServer(nil)
				server.Config = impatient.server(handler)
				server.EnableHTTP2 = major == 2
				server.StartTLS()
				t.Cleanup(server.Close)
				response, err := server.Client().Post(server.URL, "", body)
				if err != nil || response.ProtoMajor != major {
					t.Fatalf("got %+v and the error %v", response, err)
				}
				t.Cleanup(func() { _ = response.Body.Close() })
				return response.Body
			})
		})
	}
}

func TestAQuietStreamGoesOnBothWaysButAQuietBodyDoesNot(t *testing.T) {
	overBoth(t, func(t *testing.T, post poster) {
		for isStream, want := range map[bool]string{true: "early late false", false: "early true"} {
			body, sender := io.Pipe()
			go func() {
				_, _ = io.WriteString(sender, "early ")
				time.Sleep(quiet)
				_, _ = io.WriteString(sender, "late ")
				_ = sender.Close()
			}()
			response := post(body, func(w http.ResponseWriter, r *http.Request) {
				if isStream {
					call, _ := access.NewQuotas(nil, access.Quota{}).Admit(access.Root)
					defer call.Close()
					_, _ = call.Stream(r.Context())
				}
				_ = http.NewResponseController(w).EnableFullDuplex()
				w.(http.Flusher).Flush()
				_, err := io.Copy(w, r.Body)
				_, _ = fmt.Fprint(w, errors.Is(err, os.ErrDeadlineExceeded))
			})
			if answer, err := io.ReadAll(response); string(answer) != want {
				t.Errorf("got %q and the error %v, want %q", answer, err, want)
			}
		}
	})
}

func TestAHandlersOwnSlownessIsNotItsCallers(t *testing.T) {
	overBoth(t, func(t *testing.T, post poster) {
		response := post(strings.NewReader(strings.Repeat("x", 4<<20)), func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(quiet)
			size, err := io.Copy(io.Discard, r.Body)
			_, _ = fmt.Fprint(w, size, err)
			time.Sleep(quiet)
			_, _ = fmt.Fprint(w, r.Context().Err())
		})
		if answer, err := io.ReadAll(response); string(answer) != "4194304 <nil><nil>" {
			t.Errorf("got %q and the error %v", answer, err)
		}
	})
}

func TestAStalledReaderOfFlushedLinesIsDropped(t *testing.T) {
	overBoth(t, func(t *testing.T, post poster) {
		ended := make(chan struct{})
		post(nil, func(w http.ResponseWriter, r *http.Request) {
			defer close(ended)
			for line := make([]byte, 1000); r.Context().Err() == nil; w.(http.Flusher).Flush() {
				_, _ = w.Write(line)
			}
		})
		select {
		case <-ended:
		case <-time.After(forever / 2):
			t.Error("the handler is still writing")
		}
	})
}

func TestAHijackedConnectionHasNoTimeout(t *testing.T) {
	t.Parallel()
	connection := dial(t, impatient, func(w http.ResponseWriter, _ *http.Request) {
		taken, _, _ := w.(http.Hijacker).Hijack()
		go func() {
			defer taken.Close()
			_, _ = io.CopyN(taken, taken, 4)
		}()
	}, "GET / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	time.Sleep(quiet)
	_, _ = io.WriteString(connection, "ping")
	if echo, err := io.ReadAll(connection); string(echo) != "ping" {
		t.Errorf("got %q and the error %v", echo, err)
	}
}
