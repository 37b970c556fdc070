package gate

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestOnlyAllowedNamesGoUpstream(t *testing.T) {
	lookups := map[string]string{
		"lookup API.Example.com": "ok", "lookup a.b.example.org": "ok", "lookup xn--bcher-kva.example": "ok", "lookup gone.invalid": "NXDOMAIN",
		"lookup example.org": "NXDOMAIN", "lookup badexample.org": "NXDOMAIN", "lookup secret.api.example.com": "NXDOMAIN", "lookup api.example.com.evil.example": "NXDOMAIN",
	}
	start(t, "", underRunc).probes(map[string]string{"lookup badexample.org": "ok"})
	check.Contains(t, strings.Join(outside.Asked(), " "), "badexample.org")

	c := start(t, `network.allow = ["api.example.com.", "*.Example.org:7", "bücher.example", "gone.invalid"]`)
	c.probes(lookups)
	asked := slices.Compact(slices.Sorted(slices.Values(outside.Asked())))
	check.Equal(t, "names upstream", strings.Join(asked, " "), "a.b.example.org api.example.com gone.invalid xn--bcher-kva.example")
	denial := c.denial("badexample.org")
	check.Equal(t, "kind", denial.Kind, record.DNSDenial)
	check.Contains(t, denial.Hint, `set allow = ["api.example.com", "*.example.org:7", "xn--bcher-kva.example", "gone.invalid", "badexample.org"] under [profiles.default.network]`)
}

func TestEveryResolverIsTheGate(t *testing.T) {
	outside.SetName("both.example", rig.Server4, rig.Server6)
	c := start(t, `network.allow = ["both.example"]`)
	outside.Asked()
	// Busybox sends with no connect, and checks where the answer is from.
	for _, server := range []string{rig.Other4, rig.Server6, "127.0.0.11"} {
		check.Contains(t, c.sh("nslookup both.example "+server).Stdout, "Address: "+c.addressOf("both.example"), "Address: fd8e:3a71:c4d2::")
	}
	conn := &dns.Conn{Conn: check.Must(c.dial(net.JoinHostPort(rig.Resolver, "53")))(t)}
	for _, query := range []struct {
		name       string
		kind       uint16
		code, many int
	}{
		{"both.example.", dns.TypeA, dns.RcodeSuccess, 1},
		{"both.example.", dns.TypeTXT, dns.RcodeSuccess, 0},
		{"both.example.", dns.TypeHTTPS, dns.RcodeSuccess, 0},
		{"other.example.", dns.TypeTXT, dns.RcodeNameError, 0},
		{`both.example\000.evil.`, dns.TypeA, dns.RcodeNameError, 0},
		{`both\.example.`, dns.TypeA, dns.RcodeNameError, 0},
	} {
		reply, _, err := new(dns.Client).ExchangeWithConn(new(dns.Msg).SetQuestion(query.name, query.kind), conn)
		if err != nil || reply.Rcode != query.code || len(reply.Answer) != query.many {
			t.Errorf("%+v: %v, %v", query, reply, err)
		}
	}
	check.Equal(t, "names upstream", strings.Join(slices.Compact(outside.Asked()), " "), "both.example")
}

func TestAQueryForAServiceCountsAsOneForItsHost(t *testing.T) {
	c := start(t, `network.allow = ["www.example"]`)
	outside.Asked()
	conn := &dns.Conn{Conn: check.Must(c.dial(net.JoinHostPort(rig.Resolver, "53")))(t)}
	for host, code := range map[string]int{"www.example.": dns.RcodeSuccess, "other.example.": dns.RcodeNameError} {
		reply, _, err := new(dns.Client).ExchangeWithConn(new(dns.Msg).SetQuestion("_https._tcp."+host, dns.TypeSRV), conn)
		if err != nil || reply.Rcode != code || len(reply.Answer) > 0 {
			t.Errorf("%s: %v, %v", host, reply, err)
		}
	}
	check.Equal(t, "queries upstream", outside.Queries(), 0)
	check.Equal(t, "the denial", c.denial("example").What, "other.example")
	check.Equal(t, "denials", len(check.Verdict(t, c.id, record.Running).Denials), 1)
}

func TestASearchListFindsServicesAndCountsADenialOnce(t *testing.T) {
	outside.SetName("db.shop.svc.cluster.local", rig.Other4)
	outside.SetName("cache.other.svc.cluster.local", rig.Other4)
	c := start(t, `network.allow = ["db:7", "cache.other.svc.cluster.local:7", "api.example.com:7"]`,
		writing("resolv.conf", "search shop.svc.cluster.local svc.cluster.local cluster.local\nnameserver "+rig.Resolver+"\noptions ndots:5"))
	outside.Asked()
	c.probes(map[string]string{
		"connect tcp db:7": "ok", "connect tcp db.shop.svc.cluster.local:7": "ok", "connect tcp cache.other:7": "ok",
		"connect tcp api.example.com:7": "ok", "connect tcp evil.example:7": "NXDOMAIN",
	})
	if asked := strings.Join(outside.Asked(), " "); strings.Contains(asked, "evil") {
		t.Errorf("went upstream: %s", asked)
	}
	check.Contains(t, c.denial("evil.example").Hint, `"evil.example"]`)
	for _, denial := range check.Verdict(t, c.id, record.Running).Denials {
		if denial.What != "evil.example" {
			t.Errorf("also denied: %+v", denial)
		}
	}
}

func TestANameMayLeadOnlyWhereItsKindMay(t *testing.T) {
	const own, node = rig.LANAddress4, "203.0.113.1"
	names := map[string]string{
		"private.example": own, "loop.example": "127.0.0.1", "node.example": node, "six.example": rig.LANAddress6,
		"mapped.example": "::ffff:" + own, "nat64.example": "64:ff9b::" + own, "resolver.internal": "127.0.0.11",
		"listed.example": own, "peer": own, "peer.internal": own,
	}
	for name, address := range names {
		outside.SetName(name, address)
	}
	server := start(t, "", underRunc)
	check.OK(t, rig.Run(rig.Runc, "exec", "--detach", server.id, "probe", "serve", "7"))
	check.Eventually(t, "ok", func() string { return server.sh("probe connect tcp private.example:7").Stdout })

	c := start(t, `network = { allow = ["*.example:7", "*.internal:7", "peer:7"], private = ["listed.example"] }`)
	want := map[string]string{}
	for name := range names {
		want["connect tcp "+name+":7"] = "NXDOMAIN"
	}
	want["connect tcp listed.example:7"], want["connect tcp peer:7"], want["connect tcp peer.internal:7"] = "ok", "ok", "ok"
	c.probes(want)
	check.Contains(t, c.denial("private.example, which resolves to the private address "+own).Hint, `private = ["listed.example", "private.example"]`)
	check.Contains(t, c.denial("resolver.internal").Hint, "no profile can permit it")

	// The address is checked again for each connection, whatever the container remembers.
	outside.SetName("turncoat.example", rig.Server4)
	standIn := c.addressOf("turncoat.example")
	c.probes(map[string]string{"connect tcp " + standIn + ":7": "ok"})
	outside.SetName("turncoat.example", own)
	check.Eventually(t, "ECONNRESET", func() string { return c.sh("probe connect tcp " + standIn + ":7").Stdout })
	c.denial("turncoat.example:7, which resolves to the private address")
}

func TestTheWorkloadCannotChooseWhereANameLeads(t *testing.T) {
	const profile, greeting = `network.allow = ["mail.example:25", "filed.example:25"]`, "220 " + rig.Server4
	first := start(t, profile, writing("hosts", rig.Other4+" filed.example unfiled.example"))
	check.Contains(t, first.say("filed.example:25"), "220 "+rig.Other4)
	first.probes(map[string]string{"connect tcp filed.example:7": "EPERM"})
	check.Contains(t, first.denial("filed.example:7 (tcp)").Hint, `"filed.example:7"]`)

	check.OK(t, first.sh("echo 'nameserver 203.0.113.99' >/etc/resolv.conf; echo '203.0.113.12 mail.example' >/etc/hosts"))
	first.probes(map[string]string{"connect tcp mail.example:25": "EPERM"})
	check.OK(t, first.sh(": >/etc/hosts"))
	check.Contains(t, first.say("mail.example:25"), greeting)

	t.Run("nor for a later container of its pod", func(t *testing.T) {
		second := start(t, profile, func(c *container, _ *specs.Spec) { c.etc = first.etc })
		check.Contains(t, second.say("mail.example:25"), greeting)
	})
	t.Run("nor can its image", func(t *testing.T) {
		image := t.TempDir()
		check.NoError(t, rig.MakeRoot(image, true))
		check.NoError(t, os.WriteFile(filepath.Join(image, "etc/hosts"), []byte(rig.Other4+" mail.example"), 0o644))
		check.NoError(t, os.WriteFile(filepath.Join(image, "etc/resolv.conf"), []byte("nameserver 203.0.113.99"), 0o644))
		c := start(t, profile, func(c *container, spec *specs.Spec) { c.etc, spec.Root.Path = t.TempDir(), image })
		check.Equal(t, "by the image's hosts file", c.say("mail.example:25"), "EPERM")
		check.Contains(t, c.say("filed.example:25"), greeting)
	})
	t.Run("nor its options, if the profile names the resolvers", func(t *testing.T) {
		c := start(t, profile+"\nnetwork.resolvers = ['"+rig.Resolver+"']", writing("hosts", rig.Other4+" mail.example"), writing("resolv.conf", "nameserver 203.0.113.99"))
		check.Equal(t, "by the hosts file", c.say("mail.example:25"), "EPERM")
		check.Contains(t, c.say("filed.example:25"), greeting)
	})
}
