package gate

import (
	"context"
	"crypto/tls"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const bulkSize = 3 << 19

// bulk counts what /bulk has sent and taken, so that a test can tell when all the buffers on the way are full.
var bulk struct {
	moved atomic.Int64
	// reading is locked while uploads are to pile up.
	reading sync.RWMutex
}

type countedZeros struct{}

func (countedZeros) Read(buffer []byte) (int, error) {
	bulk.moved.Add(int64(len(buffer)))
	return zeros{}.Read(buffer)
}

// serveBulk sends a large answer while it takes a large request, whose size it gives in a trailer.
func serveBulk(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Trailer", "Heard")
	w.Header().Set("Padding", r.Header.Get("Padding"))
	_, _ = io.CopyN(w, countedZeros{}, bulkSize)
	bulk.reading.RLock()
	defer bulk.reading.RUnlock()
	heard, _ := io.Copy(io.Discard, r.Body)
	w.Header().Set("Heard", fmt.Sprint(heard))
}

func awaitFullBuffers() {
	for last := int64(-1); bulk.moved.Load() != last; time.Sleep(500 * time.Millisecond) {
		last = bulk.moved.Load()
	}
}

// pauseTransfers opens requests over some HTTP/2 connections, and lets every buffer fill. The result finishes them.
func (c *container) pauseTransfers(connections, requests int, upload int64, padding string) (finish func()) {
	t := c.t
	bulk.reading.Lock()
	resume := sync.OnceFunc(bulk.reading.Unlock)
	t.Cleanup(resume)
	roots, conns := c.roots(), c.dialMany("www.example:443", connections)
	var responses []*http.Response
	for _, conn := range conns {
		transport := &http.Transport{
			DialContext:     func(context.Context, string, string) (net.Conn, error) { return conn, nil },
			TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true,
			HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10},
		}
		for range requests / connections {
			body := io.Reader(http.NoBody)
			if upload > 0 {
				body = io.LimitReader(countedZeros{}, upload)
			}
			request := check.Must(http.NewRequest(http.MethodPost, "https://www.example/bulk", body))(t)
			request.Header.Set("Padding", padding)
			responses = append(responses, check.Must(transport.RoundTrip(request))(t)) //nolint:bodyclose // by finish
		}
	}
	awaitFullBuffers()
	return func() {
		resume()
		for _, response := range responses {
			got := fmt.Sprint(response.StatusCode, ", ", ending(response.Body))
			got += ", heard " + response.Trailer.Get("Heard")
			if want := fmt.Sprint("200, ", bulkSize, " bytes and EOF, heard ", upload); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
			check.NoError(t, response.Body.Close())
		}
		_, peak, _ := strings.Cut(readProc(t, c.gates()[0], "status"), "VmHWM:")
		t.Logf("the gate's peak: %s kB", strings.Fields(peak)[0])
		for _, conn := range conns {
			_ = conn.Close()
		}
	}
}

func ruledHost() string {
	return fmt.Sprintf(`network.allow = ["www.example"]
		network.roots = [%q]
		network.rules = [{ hosts = ["www.example"] }]`, rig.WebRoot)
}

func TestDownloadsOutlastAReaderThatPauses(t *testing.T) {
	c := start(t, ruledHost())
	c.pauseTransfers(2, 200, 0, "")()
	c.hasNoDenial()
}
