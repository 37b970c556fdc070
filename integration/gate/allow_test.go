package gate

import (
	"errors"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"io"
	"net"
	"os"
	"testing"
)

func echoes(conn net.Conn) error {
	_, writeErr := io.WriteString(conn, "?")
	_, readErr := io.ReadFull(conn, make([]byte, 1))
	return errors.Join(writeErr, readErr)
}

func requireCut(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := conn.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the connection to %s was not cut: %v", conn.RemoteAddr(), err)
	}
}

func TestAllowAndRevokeByName(t *testing.T) {
	const one, other = "one.example:" + chatPort, "other.example:" + chatPort
	c := start(t, `network.allow = ["`+other+`", "*.wide.example"]`)
	c.probes(map[string]string{"connect tcp " + one: "NXDOMAIN"})
	check.Prints(t, hardened("allow", c.id, one), c.id+" may reach "+one+".")
	doomed, spared := check.Must(c.dial(one))(t), check.Must(c.dial(other))(t)
	check.NoError(t, errors.Join(echoes(doomed), echoes(spared)))

	check.Contains(t, check.OK(t, hardened("allow", c.id, "ONE.example", "--revoke", "--json")), `"allowed": false`)
	requireCut(t, doomed)
	check.NoError(t, echoes(spared))
	c.probes(map[string]string{"connect tcp " + one: "NXDOMAIN", "connect tcp " + doomed.RemoteAddr().String(): "ECONNRESET"})

	check.OK(t, hardened("allow", c.id, one, "--for", "1h"))
	timed := check.Must(c.dial(one))(t)
	check.NoError(t, echoes(timed))
	for _, host := range []string{other, one} {
		check.OK(t, hardened("allow", c.id, host, "--for", "200 ms"))
	}
	requireCut(t, timed)
	check.NoError(t, echoes(spared)) // the profile's own entry has no end

	check.Fails(t, hardened("allow", c.id, "a.wide.example", "--revoke"), "*.wide.example:80 would still allow it")
	check.Fails(t, hardened("allow", c.id, one, "--revoke"), "nothing to revoke")
	check.Fails(t, hardened("allow", c.id, "127.0.0.11"), "no rule can allow")
	check.Fails(t, hardened("allow", c.id, one, "--for", "soon"), "not a length of time")
	check.Fails(t, hardened("allow", "nobody", one), "no running container")
	check.Eventually(t, "the time for "+one+" ran out", func() string { return string(check.Must(os.ReadFile(layout.RecordsDir + "/audit.jsonl"))(t)) })
}

func TestRevokingAnAddressCutsItsConnections(t *testing.T) {
	const one, other = rig.Server4 + ":" + chatPort, rig.Other4 + ":" + chatPort
	c := start(t, `network.allow = ["`+other+`"]`)
	check.OK(t, hardened("allow", c.id, one))
	// No process of the container holds this one, so only the kernel can stop it.
	unheld, spared := check.Must(c.dial(one))(t), check.Must(c.dial(other))(t)
	check.NoError(t, errors.Join(echoes(unheld), echoes(spared)))
	check.OK(t, rig.Run(rig.Hardened, "exec", "--detach", c.id, "sh", "-c", "nc "+rig.Server4+" "+chatPort+" -e sh -c 'echo hi; read a; echo >/tmp/open; read a; echo >/tmp/cut'"))
	check.Eventually(t, "open", func() string { return c.sh("ls /tmp").Stdout })

	check.OK(t, hardened("allow", "--revoke", c.id, one))
	check.Eventually(t, "cut", func() string { return c.sh("ls /tmp").Stdout })
	outside.Packets()
	_, _ = io.WriteString(unheld, "still there?")
	c.probes(map[string]string{"connect tcp " + one: "EPERM"})
	check.Equal(t, "packets", outside.Packets(), 0)
	check.NoError(t, echoes(spared))
}
