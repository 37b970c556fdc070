package gate

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const webHosts = `network.allow = ["www.example", "www.example:8080", "www.example:8443", "also.example"]`

func TestTCPWorksByNameOverBothFamilies(t *testing.T) {
	outside.SetName("four.example", rig.Server4)
	outside.SetName("six.example", rig.Server6)
	outside.SetName("dual.example", rig.Server4, rig.Server6)
	c := start(t, `network.allow = ["*.example:25", "four.example:7", "`+rig.Other4+`:7"]`)
	// The server speaks first, and answers after the client has closed its half.
	check.Equal(t, "IPv4", c.say("four.example:25", "12345"), "220 "+rig.Server4+":25\nheard 5")
	check.Equal(t, "IPv6", c.say("six.example:25"), "220 ["+rig.Server6+"]:25\nheard 0")
	for network, want := range map[string]string{"tcp4": rig.Server4, "tcp6": rig.Server6} {
		conn := check.Must(c.dial("dual.example:25", network))(t)
		check.Contains(t, check.Must(bufio.NewReader(conn).ReadString('\n'))(t), want)
		check.Equal(t, "the peer's port, as the container sees it", conn.RemoteAddr().(*net.TCPAddr).Port, 25)
	}
	outside.Packets()
	c.probes(map[string]string{
		"connect tcp four.example:77": "EPERM", "connect udp four.example:77": "EPERM", "connect udp four.example:443": "EPERM",
		"connect tcp " + rig.Server4 + ":7": "EPERM", "fastopen " + rig.Server4 + ":7": "EPERM", "connect tcp [64:ff9b::" + rig.Server4 + "]:7": "EPERM",
	})
	four := c.addressOf("four.example")
	c.probes(map[string]string{"connect tcp four.example:7": "ok", "connect udp " + rig.Other4 + ":7": "ok", "fastopen " + four + ":7": "ok", "fastopen [::ffff:" + four + "]:7": "ok"})
	check.Contains(t, c.denial("four.example:77 (tcp)").Hint, `"four.example:77"]`)
	check.Contains(t, c.denial("four.example:443 (udp)").Hint, "QUIC")
}

func TestAnIdleOrLongConnectionIsLeftAlone(t *testing.T) {
	c := start(t, `network.allow = ["chat.example:`+chatPort+`", "chat.example:25"]`)
	conn := check.Must(c.dial("chat.example:" + chatPort))(t)
	// "GET " could be the start of HTTP, and the gate hesitates over it.
	for _, word := range []string{"GET ", "\x00\x01"} {
		_, _ = io.WriteString(conn, word)
		heard := make([]byte, len(word))
		check.Must(io.ReadFull(conn, heard))(t)
		check.Equal(t, "echo", string(heard), word)
		time.Sleep(2500 * time.Millisecond) // past the time for a greeting
	}
	check.Contains(t, c.say("chat.example:25", strings.Repeat("x", 5<<20)), fmt.Sprint("heard ", 5<<20))
}

func TestHTTPAndTLSPassUntouched(t *testing.T) {
	c := start(t, webHosts)
	for _, version := range []int{1, 2} {
		client := c.client(version)
		for _, site := range []string{"http://www.example", "https://www.example", "http://www.example:8080", "https://www.example:8443"} {
			arrived()
			check.Contains(t, fetch(client, "POST "+site+"/a%2Fb?x=1;y=2 the body", "X-Forwarded-For: 192.0.2.9"), fmt.Sprint("HTTP/", version), " 200 ", "hello from www.example")
			check.Contains(t, arrived(), fmt.Sprint("HTTP/", version), "/a%2Fb?x=1;y=2", "the body", "192.0.2.9")
		}
	}
	conn := tls.Client(check.Must(c.dial("www.example:443"))(t), &tls.Config{ServerName: "www.example", RootCAs: c.roots()})
	check.NoError(t, conn.Handshake())
	check.Equal(t, "the issuer", conn.ConnectionState().PeerCertificates[0].Issuer.CommonName, "outside")
	check.Contains(t, c.say("www.example:80", "GET / HTTP/1.0\r\n\r\n"), "200 OK", "hello from www.example")
	check.Contains(t, fetch(c.client(1), "GET http://www.example/broken"), "unexpected EOF")
	check.Prints(t, c.sh("wget -qO- http://www.example/"), "hello from www.example")
	check.Equal(t, "denials", len(check.Verdict(t, c.id, record.Running).Denials), 0)
}

// dribbler sends a ClientHello as two records, each in two segments.
type dribbler struct {
	net.Conn
	isDone bool
}

func (d *dribbler) Write(data []byte) (int, error) {
	if d.isDone {
		return d.Conn.Write(data)
	}
	d.isDone = true
	for _, part := range [][]byte{data[5:40], data[40:]} {
		for _, segment := range [][]byte{{data[0]}, append([]byte{data[1], data[2], byte(len(part) >> 8), byte(len(part))}, part...)} {
			_, _ = d.Conn.Write(segment)
			time.Sleep(20 * time.Millisecond)
		}
	}
	return len(data), nil
}

func TestTheNameTheSNIAndEveryHostMustAgree(t *testing.T) {
	const good, evil = "GET / HTTP/1.1\r\nHost: WWW.example.:80\r\n\r\n", "GET / HTTP/1.1\r\nHost: evil.example\r\n\r\n"
	attempts := map[string][]string{
		"another Host":                 {evil},
		"another allowed Host":         {strings.Replace(evil, "evil", "also", 1)},
		"in a second request":          {good + evil},
		"in pieces":                    {"G", "ET / HT", "TP/1.1\r\nHost: evil.example\r\n\r\n"},
		"in the request's line":        {"GET http://evil.example/ HTTP/1.1\r\nHost: www.example\r\n\r\n"},
		"under an unknown method":      {"BREW / HTTP/1.1\r\nHost: evil.example\r\n\r\n"},
		"after an upgrade that failed": {"GET / HTTP/1.1\r\nHost: www.example\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n", evil},
	}
	handshake := func(c *container, port, name string) error {
		conn := &dribbler{Conn: check.Must(c.dial("www.example:" + port))(t)}
		return tls.Client(conn, &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake()
	}
	control, c := start(t, "", underRunc), start(t, webHosts)
	for name, pieces := range attempts {
		control.say("www.example:80", pieces...)
		if seen := arrived(); !strings.Contains(seen, "evil.example") && !strings.Contains(seen, "also.example") {
			t.Errorf("%s: the control sent %q", name, seen)
		}
		for _, port := range []string{"80", "8080"} {
			check.Contains(t, c.say("www.example:"+port, pieces...), "403 Forbidden")
			if seen := arrived(); strings.Contains(seen, "evil.example") || strings.Contains(seen, "also.example") {
				t.Errorf("%s, on port %s: the server saw %q", name, port, seen)
			}
		}
	}
	check.Contains(t, fetch(c.client(2), "GET http://www.example/", "Host: evil.example"), " 403 ")
	check.Equal(t, "another protocol on a web port", c.say("www.example:80", "\x00\x01\r\n"+evil), "")

	check.NoError(t, handshake(control, "443", "evil.example"))
	for _, port := range []string{"443", "8443"} {
		check.NoError(t, handshake(c, port, "www.example"))
		if handshake(c, port, "evil.example") == nil {
			t.Errorf("another SNI passed on port %s", port)
		}
	}
	if handshake(c, "443", "") == nil {
		t.Error("no SNI passed")
	}
	check.Contains(t, c.denial("www.example:443 that named evil.example").Hint, `unchecked = ["www.example"]`)
	check.Equal(t, "requests", arrived(), "")
	check.Contains(t, start(t, webHosts+"\nnetwork.unchecked = ['www.example']").say("www.example:80", evil), "hello from evil.example")
}

func TestNamesThatShareAnAddressInTheHostsFileAreToldApart(t *testing.T) {
	c := start(t, webHosts, writing("hosts", rig.Server4+" evil.example www.example\n"+rig.Server4+" also.example"))
	for _, scheme := range []string{"http", "https"} {
		check.Contains(t, fetch(c.client(1), "GET "+scheme+"://also.example/"), "hello from also.example")
		check.Contains(t, fetch(c.client(1), "GET "+scheme+"://www.example/"), "hello from www.example")
		arrived()
		fetch(c.client(1), "GET "+scheme+"://evil.example/")
		check.Equal(t, "requests", arrived(), "")
	}
}

func TestAnAnnotationAddsOnlyWhatMayBeRequested(t *testing.T) {
	asking := func(hosts string) option {
		return func(_ *container, spec *specs.Spec) {
			spec.Annotations = map[string]string{"hardened.network.allow": hosts}
		}
	}
	const profile = `network.may_request = ["*.example.net:7"]`
	start(t, profile, asking("a.example.net:7, b.example.net:7")).probes(map[string]string{"connect tcp b.example.net:7": "ok", "connect tcp c.example.net:7": "NXDOMAIN"})
	_, result := try(t, profile, asking("a.example.net"))
	check.Fails(t, result, "refused a.example.net:80", `may_request = ["*.example.net:7", "a.example.net"]`)
}

func TestOtherModesHaveNoGate(t *testing.T) {
	for _, mode := range []string{"blocked", "localhost_only"} {
		c := start(t, webHosts+"\nnetwork.mode = '"+mode+"'")
		c.probes(map[string]string{"lookup www.example": "EPERM", "connect tcp 198.18.0.1:80": "EPERM"})
		check.Fails(t, hardened("allow", c.id, "www.example"), mode)
		check.Equal(t, "gates", len(c.gates()), 0)
	}
}
