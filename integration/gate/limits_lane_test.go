//go:build lane

package gate

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/node/monitorapi"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestEveryLimitCanBeReachedAtOnce(t *testing.T) {
	c := start(t, ruledHost())
	c.pauseTransfers(maxConnections, maxConnections, bulkSize, strings.Repeat("x", 63<<10))()
	c.hasNoDenial()
}

func TestTheLimitOnRequestsIsReachedAndFreed(t *testing.T) {
	c := start(t, ruledHost())
	finish := c.pauseTransfers(8, maxConnections, 0, "")
	client := c.client(2)
	check.Contains(t, fetch(client, "GET https://www.example/"), " 503 ")
	c.denial("more than 512 HTTP requests at once")
	finish()
	check.Contains(t, fetch(client, "GET https://www.example/"), " 200 ")
}

func TestTheLimitOnNamesIsReachedAndPassed(t *testing.T) {
	const maxNames = 4094
	s := newTestServer(t)
	// It has a network namespace of its own, so that all of the names are its own.
	alone := func(_ *container, spec *specs.Spec) { rig.JoinNamespace(spec, specs.NetworkNamespace, "") }
	c := start(t, fmt.Sprintf(`network.mocks = { "*.many.example:7" = %q }`, s.onNode), alone)
	ask := c.resolver()
	addressOf := func(i int) string {
		reply := ask(fmt.Sprint("n", i, ".many.example"), dns.TypeA)
		if len(reply.Answer) != 1 {
			t.Fatal(reply)
		}
		return reply.Answer[0].(*dns.A).A.String()
	}
	var addresses []string
	for i := range maxNames {
		addresses = append(addresses, addressOf(i))
	}
	check.Equal(t, "addresses", len(slices.Compact(slices.Sorted(slices.Values(addresses)))), maxNames)
	c.hasNoDenial()

	s.echoAndStay()
	c.probes(map[string]string{"connect tcp " + addresses[0] + ":7": "ok"})
	check.Equal(t, "the address that is reused", addressOf(maxNames), addresses[1])
	c.denial("more than 4094 names")
}

func TestTheLimitOnDestinationsIsReachedAndFreed(t *testing.T) {
	const maxDestinations = 2048
	c := start(t, "")
	allow := func(destination string) error {
		_, err := monitorapi.Call(monitorapi.Request{
			Operation: monitorapi.ChangeEgress, Query: c.id,
			EgressChange: &monitorapi.EgressChange{Destination: destination},
		})
		return err
	}
	for i := range maxDestinations - 1 {
		check.NoError(t, allow(fmt.Sprint("www.example:", 10_000+i)))
	}
	for range 2 {
		check.NoError(t, allow("www.example:7"))
	}
	c.probes(map[string]string{"connect tcp www.example:7": "ok"})
	check.Fails(t, hardened("allow", c.id, "www.example:77"), "its most destinations, 2048")
	log := check.OK(t, hardened("audit", "--json"))
	check.Equal(t, "it is on record as allowed", strings.Contains(log, "allowed www.example:77"), false)
	check.OK(t, hardened("allow", "--revoke", c.id, "www.example:7"))
	check.OK(t, hardened("allow", c.id, "www.example:77"))
	c.probes(map[string]string{"connect tcp www.example:77": "ok"})
}
