package hints

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/sandbox/client"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAHostThatTheOperatorNamesMayBePrivate(t *testing.T) {
	for _, name := range []string{"inner.example", "listed.example", "a.wide.example"} {
		fixture.Outside.SetName(name, rig.LANAddress4)
	}
	fixture.Outside.SetName("resolver.example", "127.0.0.11")
	check.NodeConfig(t, `profiles.default.network.allow = ["listed.example:7"]`)
	id := startSpec(t, shellOnLAN(t, "probe serve 7"))
	connect := func(name string) rig.Result { return shellIn(id, "probe connect tcp "+name+":7") }

	check.Prints(t, hardened("allow", id, "inner.example:7"), id+" may reach inner.example:7.")
	check.Eventually(t, "ok", func() string { return connect("inner.example").Stdout })
	check.OK(t, hardened("allow", id, "*.wide.example:7"))
	check.OK(t, hardened("allow", id, "resolver.example:7"))
	check.CrashMonitor(t)
	check.Prints(t, connect("inner.example"), "ok")
	for _, name := range []string{"listed.example", "a.wide.example", "resolver.example"} {
		check.Prints(t, connect(name), "NXDOMAIN")
	}
	denialOf(t, check.Verdict(t, id, record.Running).Denials, "a.wide.example, which resolves to the private address")

	check.OK(t, hardened("allow", "--for", "2s", id, "listed.example:7"))
	check.Eventually(t, "NXDOMAIN", func() string { return connect("listed.example").Stdout })
	check.OK(t, hardened("allow", id, "listed.example:7"))
	check.Prints(t, connect("listed.example"), "ok")
}

func TestAllowSaysWhyItCannotTakeEffect(t *testing.T) {
	mock := httptest.NewServer(http.NotFoundHandler())
	defer mock.Close()
	check.NodeConfig(t, `profiles.default.network.mocks."mock.example" = "`+mock.Listener.Addr().String()+`"`)
	offline := startSpec(t, rig.NewSpec(fixture.Root, "probe", "wait"))
	for _, destination := range []string{"www.example", rig.Server4} {
		check.Fails(t, hardened("allow", offline, destination), "cannot reach it", "only a loopback", "network.mocks")
	}
	check.Contains(t, check.OK(t, hardened("allow", "--json", offline, "www.example")), `"obstacle"`)
	check.Contains(t, check.OK(t, hardened("allow", offline, "mock.example")), "may reach")

	check.NodeConfig(t, "profiles.default.require.one_program = true")
	single := shellOnLAN(t, "")
	single.Process.Args = []string{"probe", "wait"}
	check.Fails(t, hardened("allow", startSpec(t, single), "www.example"), "cannot reach it", "one_program")
}

func TestAllowSaysThatASandboxHasNoRoute(t *testing.T) {
	check.NodeConfig(t, "profiles.white.network.mode = 'allowlist'")
	service := check.Must(served.Start(nil))(t)
	defer service.Stop()
	sandboxes := check.Must(client.New(service.URL, service.Tokens[served.Operator]))(t)
	defer sandboxes.Close()
	sandbox := check.Must(sandboxes.Create(t.Context(), client.Confinement{Profile: "white"}))(t)
	check.Fails(t, hardened("allow", sandbox.ID, "www.example"), "cannot reach it", "network.mocks")
}
