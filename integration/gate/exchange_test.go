package gate

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	grpcgzip "google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

const ruleForAll = "[[profiles.default.network.rules]]\nhosts = ['ruled.example']\npaths = ['/**']"

// observe takes "METHOD TARGET" and headers, and returns all that a client can tell of the exchange.
func observe(t *testing.T, client *http.Client, host, line string, headers ...string) string {
	t.Helper()
	var seen strings.Builder
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
		Got1xxResponse: func(code int, header textproto.MIMEHeader) error {
			fmt.Fprintln(&seen, code, header)
			return nil
		},
	})
	method, target, _ := strings.Cut(line, " ")
	request := check.Must(http.NewRequestWithContext(ctx, method, "https://"+host, nil))(t)
	request.URL.Opaque, request.URL.RawQuery, _ = strings.Cut(target, "?")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header[name] = []string{value}
	}
	if method == http.MethodPut {
		request.Body, request.Trailer = io.NopCloser(strings.NewReader("text")), http.Header{"X-Sum": {"56"}}
	}
	response, err := client.Do(request)
	if err != nil {
		return "no answer"
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return fmt.Sprint(response.StatusCode, " cut short")
	}
	if len(body) > 1000 {
		body = fmt.Appendf(nil, "%x", sha256.Sum256(body))
	}
	fmt.Fprintf(&seen, "%d %v %q %v closing: %v",
		response.StatusCode, response.Header, body, response.Trailer, response.Close)
	return seen.String()
}

func TestAnExchangeIsAsUnderRunc(t *testing.T) {
	b, control := startBrokered(t, ruleForAll), start(t, "", underRunc)
	requests := [][]string{
		{"GET /x/mirror/@team%2fpkg%41?a=%zz;b=|&&"},
		{"GET /x/mirror/a%2Fb|{c}^é"},
		{"GET /x/mirror/", "User-Agent: "},
		{"GET /x/mirror/", "Accept-Encoding: gzip, deflate, br;q=0.9, zstd"},
		{"GET /x/mirror/", "X-Forwarded-For: 192.0.2.9", "X-Forwarded-Proto: https", "Forwarded: for=192.0.2.9"},
		{"PUT /x/mirror/"},
		{"GET /x/bare"},
		{"GET /x/bare?early"},
		{"GET /x/empty?200"},
		{"GET /x/empty?204"},
		{"GET /x/trailer"},
		{"GET /x/messages"},
		{"GET /x/silent"},
		{"GET /x/short?identity"},
		{"GET /x/short?gzip"},
	}
	for _, coding := range []string{"identity", "UTF-8", "gzip", "deflate", "Deflate", "br", "zstd"} {
		file := "/x/stored?coding=" + coding + "&size="
		requests = append(requests,
			[]string{"GET " + file + "100"},
			[]string{"GET " + file + "300000", "Accept-Encoding: " + coding},
			[]string{"GET " + file + "300000", "Range: bytes=70000-99999"},
			[]string{"GET " + file + "100", `If-None-Match: "1"`},
			[]string{"HEAD " + file + "100"})
	}
	for _, version := range []int{1, 2} {
		gated, direct := b.client(version), control.client(version)
		if version == 1 { // in HTTP/2 that is said of the connection, and the gate has two
			for _, host := range []string{"api.example", "ruled.example"} {
				check.Contains(t, observe(t, gated, host, "GET /x/closing"), "closing: true")
			}
		}
		for _, request := range requests {
			want := observe(t, direct, "api.example", request[0], request[1:]...)
			for _, host := range []string{"api.example", "ruled.example"} {
				if got := observe(t, gated, host, request[0], request[1:]...); got != want {
					t.Errorf("HTTP/%d, %s, %q:\n got %s\nwant %s", version, host, request, got, want)
				}
			}
		}
	}
	check.Equal(t, "denials", fmt.Sprint(check.Verdict(t, b.id, record.Running).Denials), "[]")
}

func TestARuleAllowsAScopedPackage(t *testing.T) {
	client := startBrokered(t, `[[profiles.default.network.rules]]
		hosts = ["ruled.example"]
		paths = ["/@team/**", "/@solo%2fpkg", "/x/mirror/*/issues"]`).client(1)
	for target, want := range map[string]string{
		"/@team%2fpkg": "200 ", "/@solo%2fpkg": "200 ", "/@solo%2fother": "403 ", "/@team%2f..%2fx": "403 ",
		"/x/mirror/a#/issues": "/x/mirror/a%23/issues", `/x/mirror/a\b/issues`: "/x/mirror/a%5Cb/issues",
	} {
		check.Contains(t, observe(t, client, "ruled.example", "GET "+target), want)
	}
}

func decompress(coding string, from io.Reader) (io.Reader, error) {
	switch coding {
	case "gzip":
		return gzip.NewReader(from)
	case "deflate":
		return zlib.NewReader(from)
	case "Deflate":
		return flate.NewReader(from), nil
	case "br":
		return brotli.NewReader(from), nil
	case "zstd":
		return zstd.NewReader(from, zstd.WithDecoderConcurrency(1))
	}
	return from, nil
}

func (b brokered) get(client *http.Client, target string, headers ...string) *http.Response {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), rig.Patience())
	b.t.Cleanup(cancel)
	request := check.Must(http.NewRequestWithContext(ctx, http.MethodGet, "https://api.example"+target, nil))(b.t)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	return check.Must(client.Do(request))(b.t)
}

func TestCompressionHidesNoKey(t *testing.T) {
	b := startBrokered(t, "")
	client := b.client(2)
	for coding := range compressors {
		file := "/x/stored?coding=" + coding + "&size="
		check.Contains(t, observe(t, client, "api.example", "GET "+file+"100", b.bearer()), "Bearer *****")
		// The key lies across the end of flate's window, and then far into the file.
		for _, size := range []string{"65510", "300000"} {
			response := b.get(client, file+size, b.bearer())
			packed, cut := io.ReadAll(response.Body)
			check.NoError(t, response.Body.Close())
			var text []byte
			if decoded, err := decompress(coding, bytes.NewReader(packed)); err == nil {
				text, _ = io.ReadAll(decoded)
			}
			if cut == nil || bytes.Contains(text, []byte(b.secret[:8])) {
				t.Errorf("%s, %s: %v after %q", coding, size, cut, text[max(len(text)-50, 0):])
			}
		}
		check.Contains(t, observe(t, client, "api.example", "GET "+file+"100", b.bearer(), "Range: bytes=1-"), "502 ")
	}
	check.Equal(t, "messages", observe(t, client, "api.example", "GET /x/messages", b.bearer()), "200 cut short")
	check.Contains(t, b.denial("api.example:443 that has the key in compressed form").Hint, "identity")

	for _, coding := range []string{"compress", "gzip,gzip", "x-gzip"} { // the last is not what the body is
		answer := observe(t, client, "api.example", "GET /x/stored?size=100&coding="+coding, b.bearer())
		check.Contains(t, answer, "502 ")
	}
	b.denial(`is compressed with "compress"`)
	b.denial("is not compressed as it says")
	mirrored := observe(t, client, "api.example", "GET /x/mirror/", "Accept-Encoding: dcb, gzip, *")
	check.Contains(t, mirrored, "Accept-Encoding:[gzip]")
}

func TestACompressedStreamFlows(t *testing.T) {
	b := startBrokered(t, "")
	client := b.client(2)
	for coding := range compressors {
		response := b.get(client, "/x/stream?"+coding) // the header comes before any of the body
		nextEvent <- struct{}{}
		events := bufio.NewReader(check.Must(decompress(response.Header.Get("Content-Encoding"), response.Body))(t))
		check.Equal(t, coding, check.Must(events.ReadString('\n'))(t), "data: 0\n")
		nextEvent <- struct{}{}
		check.Equal(t, coding, check.Must(events.ReadString('\n'))(t), "data: 1\n")
		check.NoError(t, response.Body.Close())
	}
}

func TestLargeDecodersAreOfferedOnlyWhileThereIsRoom(t *testing.T) {
	b := startBrokered(t, "")
	client := b.client(2)
	const offer = "Accept-Encoding: zstd, br, gzip"
	offered := func() string { return observe(t, client, "api.example", "GET /x/mirror/", offer) }
	first := b.get(client, "/x/stream?br", offer)
	check.Contains(t, offered(), "[zstd, br, gzip]")
	second := b.get(client, "/x/stream?zstd", offer)
	defer second.Body.Close()
	check.Contains(t, offered(), "[gzip]")
	check.NoError(t, first.Body.Close())
	check.Eventually(t, "[zstd, br, gzip]", offered)
}

func healthService() http.Handler {
	server := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	return server
}

func TestGRPCPassesCompressedAndWithItsErrors(t *testing.T) {
	b := startBrokered(t, "")
	conn := check.Must(grpc.NewClient("passthrough:///api.example:443",
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: b.roots()})),
		grpc.WithContextDialer(func(_ context.Context, address string) (net.Conn, error) {
			return b.dial(address)
		})))(t)
	defer conn.Close()
	client := grpc_health_v1.NewHealthClient(conn)
	answer, err := client.Check(t.Context(), &grpc_health_v1.HealthCheckRequest{}, grpc.UseCompressor(grpcgzip.Name))
	check.NoError(t, err)
	check.Equal(t, "status", answer.GetStatus(), grpc_health_v1.HealthCheckResponse_SERVING)
	for range 200 {
		err := conn.Invoke(t.Context(), "/x/denied", &grpc_health_v1.HealthCheckRequest{}, answer)
		if status.Code(err) != codes.PermissionDenied {
			t.Fatal(err)
		}
	}
}

func TestAClientThatRejectsTheGateIsExplained(t *testing.T) {
	b := startBrokered(t, ruleForAll)
	rejecting := tls.Client(check.Must(b.dial("api.example:443"))(t), &tls.Config{ServerName: "api.example"})
	if rejecting.Handshake() == nil {
		t.Fatal("the node's roots vouch for the gate")
	}
	// As a client does that verifies after the handshake.
	leaving := tls.Client(check.Must(b.dial("ruled.example:443"))(t),
		&tls.Config{ServerName: "ruled.example", RootCAs: b.roots()})
	check.NoError(t, leaving.Handshake())
	check.NoError(t, leaving.Close())
	why := func() string { return hardened("why", b.id).Stdout }
	for _, host := range []string{"api.example", "ruled.example"} {
		check.Eventually(t, host+":443 that hung up at the gate's certificate", why)
	}
	check.Contains(t, b.denial("hung up").Hint, "/dev/hardened/gate.pem")
}
