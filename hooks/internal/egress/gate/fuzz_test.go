package gate

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/internal/testutil/seeded"
	"hardened/policy"
	"io"
	"net"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

// script is a client that says something and hangs up.
type script struct {
	net.Conn
	says  io.Reader
	heard bytes.Buffer
}

func (s *script) Read(buffer []byte) (int, error) { return s.says.Read(buffer) }
func (s *script) Write(data []byte) (int, error)  { return s.heard.Write(data) }

// Whatever is read to find out the protocol must be there for the server,
// and no common request may pass for something else.
func FuzzGreeting(f *testing.F) {
	server := &script{says: strings.NewReader("")}
	_ = tls.Client(server, &tls.Config{ServerName: "a.example"}).Handshake()
	for _, seed := range []string{
		server.heard.String(), "\r\nGET / HTTP/1.1\r\nHost: a\r\n\r\n", "PRI * HTTP/2.0\r\n\r\n",
		"SSH-2.0-x\r\n", "GET key\r\n", "\x16\x03",
	} {
		f.Add([]byte(seed))
	}
	seeded.Fuzz(f, func(t *testing.T, said []byte) {
		for _, isStrict := range []bool{false, true} {
			rest := bytes.NewReader(said)
			hello := &greeting{Conn: &script{says: rest}}
			kind, _ := hello.sniff(isStrict)
			if kind == protocolTLS {
				if name, _ := hello.serverName(); len(name) > len(said) {
					t.Errorf("the name %q came from nowhere", name)
				}
			}
			unread, _ := io.ReadAll(rest)
			if !bytes.Equal(slices.Concat(hello.head, unread), said) || hello.Conn.(*script).heard.Len() > 0 {
				t.Errorf("%q was changed or answered", said)
			}
			request, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(said)))
			isRequest := err == nil && slices.Contains(commonMethods, request.Method) && len(said) < maxGreetingSize
			if isRequest && kind != protocolHTTP1 && kind != protocolHTTP2 {
				t.Errorf("%q is a request, and was taken for %d", said, kind)
			}
		}
	})
}

// fakeMonitor is a monitor with a synthetic address for any name.
type fakeMonitor struct{}

func (fakeMonitor) DialNode(string) (*net.TCPConn, error) { return nil, errors.ErrUnsupported }

func (fakeMonitor) Ask(gateapi.Question) (gateapi.Answer, error) {
	return gateapi.Answer{IPv4: netip.MustParseAddr("198.18.0.1")}, nil
}

func FuzzQuery(f *testing.F) {
	for _, name := range []string{"A.example.", "b.example.", `a\.example.`, "a.example.svc.local."} {
		seed, _ := new(dns.Msg).SetQuestion(name, dns.TypeA).Pack()
		f.Add(seed)
	}
	allowed := policy.Destination{Name: "a.example", Port: 1}
	config := gateapi.Config{
		Egress: policy.Egress{Network: policy.Network{
			Allow: []policy.Destination{allowed}, Mocks: []policy.Mock{{Host: allowed}},
		}},
		Names: gateapi.NameService{Search: []policy.Host{"svc.local"}},
	}
	seeded.Fuzz(f, func(t *testing.T, query []byte) {
		var reply dns.Msg
		if reply.Unpack(newGate(config, fakeMonitor{}, nil).reply(query)) != nil || len(reply.Question) == 0 {
			return
		}
		name := strings.ToLower(reply.Question[0].Name)
		// The gate has no resolver, so a name that went upstream would be a server failure.
		isAllowed := name == "a.example." || name == "a.example.svc.local."
		if !isAllowed && (len(reply.Answer) > 0 || reply.Rcode == dns.RcodeServerFailure) {
			t.Errorf("answered %v", &reply)
		}
	})
}

func FuzzTunnelAnswer(f *testing.F) {
	f.Add("HTTP/1.1 200 OK\r\n\r\n220 hello\r\n")
	f.Add("HTTP/1.0 407 No\n\n")
	seeded.Fuzz(f, func(t *testing.T, answer string) {
		rest := strings.NewReader(answer)
		if readTunnelAnswer(rest) != nil {
			return
		}
		head := answer[:len(answer)-rest.Len()]
		if !strings.HasPrefix(head, "HTTP/") || strings.Contains(head[:len(head)-1], "\r\n\r\n") {
			t.Errorf("took %q for a head", head)
		}
	})
}

// trickle gives a reader's bytes a few at a time.
type trickle struct {
	io.Reader
	size int
}

func (t trickle) Read(buffer []byte) (int, error) { return t.Reader.Read(buffer[:t.size]) }

// sniff looks only at what is new in each piece, and must still come to what all of them say together.
func FuzzGreetingInPieces(f *testing.F) {
	for _, seed := range []string{
		"\r\n\r\nOPTIONS /a/rather/long/path HTTP/1.1\r\n", "\n\x16\x03\x01", "\x16\x03\x01",
		"SSH-2.0-a-rather-long-name\r\n", "a line of some other protocol\n",
	} {
		f.Add(seed, uint8(0))
	}
	seeded.Fuzz(f, func(t *testing.T, said string, size uint8) {
		for _, isStrict := range []bool{false, true} {
			hello := &greeting{Conn: &script{says: trickle{strings.NewReader(said), int(size) + 1}}}
			kind, err := hello.sniff(isStrict)
			whole := classify(hello.head)
			if err == nil && kind != whole || err != nil && whole != undecided && (whole != opaque || !isStrict) {
				t.Errorf("%q is %d, and in pieces %d, %v", hello.head, whole, kind, err)
			}
		}
	})
}

// A request that passes names no other host, and stays within its rule however the server reads the path.
func FuzzRequest(f *testing.F) {
	for _, seed := range []string{
		"GET /v1/a/b?c=d HTTP/1.1\r\nHost: A.example:80\r\nX-Http-Method-Override: DELETE\r\n\r\n",
		"GET http://a.example/v1/%2e/a HTTP/1.1\r\nHost: b.example\r\n\r\n",
		"POST /v1/../admin HTTP/1.0\r\n\r\n",
	} {
		f.Add(seed)
	}
	allowed := []policy.Destination{{Name: "a.example", Port: 80}}
	g := newGate(gateapi.Config{Egress: policy.Egress{Network: policy.Network{
		Allow: allowed,
		Rules: []policy.RequestRule{{Hosts: allowed, Methods: []string{http.MethodGet}, Paths: []string{"/v1/**"}}},
	}}}, fakeMonitor{}, nil)
	seeded.Fuzz(f, func(t *testing.T, said string) {
		request, err := http.ReadRequest(bufio.NewReader(strings.NewReader(said)))
		toAllowed := &flow{gate: g, port: 80, hosts: []policy.Host{"a.example"}}
		if err != nil || (&exchange{flow: toAllowed}).decide(request) != nil {
			return
		}
		host := strings.TrimRight(strings.TrimSuffix(strings.ToLower(request.Host), ":80"), ".:")
		if request.Method != http.MethodGet || request.Host != "" && strings.Trim(host, "[]") != "a.example" ||
			!strings.HasPrefix(path.Clean(request.URL.Path)+"/", "/v1/") ||
			request.Header.Get("X-Http-Method-Override") != "" {
			t.Errorf("%q passes", said)
		}
	})
}
