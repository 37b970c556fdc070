package gate

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"
)

func TestAnAllowAfterADenyDoesNotOpenAPrivateAddress(t *testing.T) {
	outside.SetName("inner.example", rig.LANAddress4)
	c := start(t, asking)
	check.OK(t, hardened("exec", "--detach", c.id, "probe", "serve", "7"))
	check.Eventually(t, "ok", func() string { return c.sh("probe connect tcp 127.0.0.1:7").Stdout })
	check.OK(t, hardened("deny", c.id, "inner.example:7"))
	check.OK(t, hardened("allow", c.id, "inner.example:7"))
	c.probes(map[string]string{"lookup inner.example": "NXDOMAIN"})
	c.denial("private address")
	check.OK(t, hardened("allow", c.id, "inner.example:7"))
	c.probes(map[string]string{"connect tcp inner.example:7": "ok"})
}
