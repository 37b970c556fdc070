package gate

import (
	"hardened/hooks/internal/egress/gateapi"
	"hardened/internal/testutil/growth"
	"hardened/policy"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"golang.org/x/time/rate"
)

func BenchmarkGrowth(b *testing.B) {
	byteByByte := func(before, repeated, after string) func(int) func() error {
		return func(size int) func() error {
			said := before + strings.Repeat(repeated, size) + after
			return func() error {
				_, err := (&greeting{Conn: &script{says: trickle{strings.NewReader(said), 1}}}).sniff(true)
				return err
			}
		}
	}
	// Each of these domains ends the next, so a name has many ways of being shortened.
	g := newGate(gateapi.Config{Names: gateapi.NameService{Search: []policy.Host{"a", "a.a"}}}, fakeMonitor{}, nil)
	g.denialRate.SetLimit(rate.Inf)
	growth.Measure(b,
		growth.Input{
			Name: "request line", Usual: 100, Most: 64_000, Prepare: byteByByte("GET /", "a", " HTTP/1.1\r\n"),
		},
		growth.Input{Name: "empty lines", Usual: 2, Most: 64_000, Prepare: byteByByte("", "\n", "GET / HTTP/1.1\r\n")},
		growth.Input{Name: "labels", Usual: 3, Most: 120, Prepare: func(size int) func() error {
			query, err := new(dns.Msg).SetQuestion(strings.Repeat("a.", size), dns.TypeA).Pack()
			return func() error {
				g.reply(query)
				return err
			}
		}},
	)
}
