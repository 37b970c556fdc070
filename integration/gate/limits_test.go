package gate

import (
	"crypto/tls"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/miekg/dns"
)

const maxConnections = 512

func (c *container) hasNoDenial() {
	c.t.Helper()
	if denials := check.Verdict(c.t, c.id, record.Running).Denials; len(denials) > 0 {
		c.t.Errorf("denied: %+v", denials)
	}
}

// echoAndStay answers each connection's first line, and never closes one. It returns how many have ended in good order.
func (s *testServer) echoAndStay() *atomic.Int64 {
	var ended atomic.Int64
	ctx := s.t.Context()
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case conn := <-s.accepted:
				defer conn.Close()
				go func() {
					if _, err := io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}); err == nil {
						ended.Add(1)
					}
				}()
			}
		}
	}()
	return &ended
}

func TestAConnectionThatItsClientHasClosedFreesItsSlot(t *testing.T) {
	for route, count := range map[string]int{routes[0]: maxConnections + 8, routes[1]: 3*maxConnections + 8} {
		t.Run(route, func(t *testing.T) {
			s := newTestServer(t)
			c := start(t, s.profile())
			client, server := s.connect(t, c, route)
			check.NoError(t, client.CloseWrite())

			ended := s.echoAndStay()
			result := c.sh(fmt.Sprint("probe connects ", s.at(route), " ", count))
			if !strings.HasSuffix(result.Stdout, "\nok") {
				t.Fatal(result)
			}
			check.Eventually(t, fmt.Sprint(count, " ended"), func() string { return fmt.Sprint(ended.Load(), " ended") })
			c.hasNoDenial()

			check.Must(io.WriteString(server, "late"))(t)
			check.NoError(t, server.Close())
			check.Equal(t, "the answer to a half-close", ending(client), "4 bytes and EOF")
		})
	}
}

func TestTheLimitOnConnectionsIsReachedAndFreed(t *testing.T) {
	s := newTestServer(t)
	s.echoAndStay()
	c := start(t, s.profile())
	hoard := func(route string, count int) rig.Result {
		return c.sh(fmt.Sprint("probe hoard ", s.at(route), " ", count))
	}
	for _, route := range routes {
		check.Prints(t, hoard(route, maxConnections), "ok")
	}
	c.hasNoDenial()
	check.Prints(t, hoard(routes[0], maxConnections+1), "ECONNRESET")
	c.denial("more than 512 connections at once")
	check.Prints(t, hoard(routes[0], maxConnections), "ok")
}

// resolver asks a container's gate, over a connection of its own.
func (c *container) resolver() func(name string, kind uint16) *dns.Msg {
	conn := &dns.Conn{Conn: check.Must(c.dial(rig.Resolver + ":53"))(c.t)}
	return func(name string, kind uint16) *dns.Msg {
		client := dns.Client{Timeout: rig.Patience()}
		reply, _, err := client.ExchangeWithConn(new(dns.Msg).SetQuestion(name+".", kind), conn)
		if err != nil {
			c.t.Error(err)
			return &dns.Msg{MsgHdr: dns.MsgHdr{Rcode: dns.RcodeServerFailure}}
		}
		return reply
	}
}

func TestDNSIsAnsweredAtAnyRate(t *testing.T) {
	c := start(t, `network.allow = ["*.many.example:7"]`)
	answers := func(count, want int, name func(int) string) {
		var (
			failed atomic.Int64
			askers sync.WaitGroup
		)
		for asker := range 4 {
			ask := c.resolver()
			askers.Go(func() {
				for i := asker; i < count; i += 4 {
					if ask(name(i), dns.TypeA).Rcode != want {
						failed.Add(1)
					}
				}
			})
		}
		askers.Wait()
		check.Equal(t, "other answers, as for "+name(0), failed.Load(), 0)
	}
	answers(2000, dns.RcodeSuccess, func(int) string { return "a.many.example" })
	answers(1400, dns.RcodeSuccess, func(i int) string { return fmt.Sprint("n", i, ".many.example") })
	c.hasNoDenial()
	answers(2000, dns.RcodeNameError, func(int) string { return "denied.example" })
	c.probes(map[string]string{"connect tcp a.many.example:7": "ok"})
}

func TestAConnectionFollowsAServiceThatHasMoved(t *testing.T) {
	const port = "5432"
	var listener net.Listener
	check.NoError(t, outside.Do(func() (err error) {
		listener, err = net.Listen("tcp", rig.Other4+":"+port)
		return err
	}))
	s := &testServer{t: t, accepted: make(chan *net.TCPConn, 1)}
	s.serve(listener, func(net.Conn) {})
	s.echoAndStay()
	c := start(t, `network.allow = ["*.moved.example:`+port+`"]`)
	// At the first the port is shut, and at the second there is no host.
	for i, old := range []string{rig.Server4, "203.0.113.99"} {
		name := fmt.Sprint("n", i, ".moved.example")
		outside.SetName(name, old)
		address := c.addressOf(name)
		outside.SetName(name, rig.Other4)
		c.probes(map[string]string{"connect tcp " + address + ":" + port: "ok"})
	}
}

func TestTheLimitsOnAGreetingAreReachedAndPassed(t *testing.T) {
	const limit = 64 << 10
	c := start(t, `network.allow = ["www.example"]`)
	request := func(size int) string {
		const start, end = "GET / HTTP/1.1\r\nHost: www.example\r\nX: ", "\r\n\r\n"
		return c.say("www.example:80", start+strings.Repeat("x", size-len(start+end))+end)
	}
	handshake := func(size int) error {
		protocols := append(slices.Repeat([]string{strings.Repeat("x", 99)}, size/100), "http/1.1")
		config := &tls.Config{ServerName: "www.example", RootCAs: c.roots(), NextProtos: protocols}
		config.CurvePreferences = []tls.CurveID{tls.X25519}
		return tls.Client(check.Must(c.dial("www.example:443"))(t), config).Handshake()
	}
	check.Contains(t, request(limit), " 200 ")
	check.NoError(t, handshake(limit-1000))
	c.hasNoDenial()

	check.Contains(t, request(limit+8<<10), " 431 ")
	c.denial("more than 64 KiB in a request's headers")
	c.say("www.example:80", "GET /"+strings.Repeat("x", limit))
	c.denial("more than 64 KiB in a ClientHello or a first line")
	check.Contains(t, request(100), " 200 ")
}

func TestAGateThatIsKilledForMemoryIsExplained(t *testing.T) {
	s := newTestServer(t)
	s.echoAndStay()
	c := start(t, s.profile())
	c.probes(map[string]string{"connect tcp " + s.at(routes[0]): "ok"})
	check.NoError(t, os.WriteFile(memoryCaps(t, c.gates()[0])()[0], []byte("6M"), 0))
	c.sh(fmt.Sprint("probe hoard ", s.at(routes[0]), " ", maxConnections))
	check.Eventually(t, "it was killed for holding more than", func() string { return hardened("why", c.id).Stdout })
	c.probes(map[string]string{"connect tcp " + s.at(routes[0]): "ok"})
}
