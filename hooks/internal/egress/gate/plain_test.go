package gate

import (
	"bufio"
	"bytes"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/internal/testutil/seeded"
	"hardened/policy"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
)

const plainStart = "POST / HTTP/1.1\r\nHost: a.example\r\n"

// passed returns the part of a client's bytes that goes to the server as it is.
func passed(said string) string {
	allowed := policy.Egress{Network: policy.Network{Allow: []policy.Destination{{Name: "a.example", Port: 80}}}}
	g := newGate(gateapi.Config{Egress: allowed}, fakeMonitor{}, nil)
	f := &flow{gate: g, client: new(net.TCPConn), port: 80, hosts: []policy.Host{"a.example"}}
	p := &plainRequests{flow: f, from: bufio.NewReader(strings.NewReader(said))}
	var server bytes.Buffer
	if first, err := p.next(); err == nil {
		_ = p.forwardAll(&server, first)
	}
	return server.String()
}

func TestOnlyWhatEveryServerReadsAlikePassesAsItIs(t *testing.T) {
	const good = plainStart + "Content-Length: 1\r\n\r\na"
	for _, odd := range []string{
		"GET / HTTP/1.1\r\nHost: b.example\r\n\r\n",
		"GET / HTTP/1.0\r\n\r\n",
		"GET http://a.example/ HTTP/1.1\r\nHost: b.example\r\n\r\n",
		"GET / HTTP/1.1\nHost: a.example\n\n",
		"POST / HTTP/1.0\r\nHost: a.example\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
		plainStart + "Host: b.example\r\n\r\n",
		plainStart + "Host : b.example\r\n\r\n",
		plainStart + "X: 1\r\n Host: b.example\r\n\r\n",
		plainStart + "X: 1\rHost: b.example\r\n\r\n",
		plainStart + "Upgrade: h2c\r\n\r\n",
		plainStart + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
		plainStart + "Content-Length: 0\r\nContent_Length: 5\r\n\r\n",
		plainStart + "Content_Length: 5\r\n\r\n",
		plainStart + "transfer_encoding: chunked\r\n\r\n",
		plainStart + "Content-Length: +1\r\n\r\na",
		plainStart + "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
	} {
		if got := passed(good + odd + good); got != good {
			t.Errorf("of %q, %q passed", odd, strings.TrimPrefix(got, good))
		}
	}
	const chunked = plainStart + "Transfer-Encoding: chunked\r\n\r\n"
	for _, odd := range []string{
		"1\na\r\n", "1;x\ny\r\n", "1;x=\"\r\n", "0x1\r\n", "-1\r\n", "0\r\nHost: b.example\r\n\r\n", "0\r\n" + good,
	} {
		if got := passed(chunked + odd + good); got != chunked {
			t.Errorf("of the chunk %q, %q passed", odd, strings.TrimPrefix(got, chunked))
		}
	}
}

// What passes is unchanged, and a server finds in it no request for another host.
func FuzzPlainRequests(f *testing.F) {
	f.Add(plainStart + "Content-Length: 1\r\n\r\na" + plainStart + "\r\n")
	f.Add(plainStart + "Transfer-Encoding: chunked\r\n\r\n1;a=b\r\na\r\n0\r\nA: b\r\n\r\n" +
		"GET / HTTP/1.1\r\nHost: b.example\r\n\r\n")
	seeded.Fuzz(f, func(t *testing.T, said string) {
		got := passed(said)
		if !strings.HasPrefix(said, got) {
			t.Fatalf("%q became %q", said, got)
		}
		for server := bufio.NewReader(strings.NewReader(got)); ; {
			request, err := http.ReadRequest(server)
			if err != nil {
				return
			}
			if !strings.Contains(strings.ToLower(request.Host), "a.example") {
				t.Fatalf("%q passed", got)
			}
			if _, err := io.Copy(io.Discard, request.Body); err != nil {
				return
			}
		}
	})
}
