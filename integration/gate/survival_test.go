package gate

import (
	"crypto/sha256"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"io"
	"math/rand/v2"
	"net"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// pourUntil sends random bytes until it is told to stop, and then gives their checksum.
func pourUntil(stop <-chan struct{}, server net.Conn) <-chan string {
	sum := make(chan string, 1)
	go func() {
		defer server.Close()
		_ = server.SetDeadline(time.Time{})
		hash, random := sha256.New(), rand.NewChaCha8([32]byte{})
		for {
			select {
			case <-stop:
				sum <- fmt.Sprintf("%x", hash.Sum(nil))
				return
			case <-time.After(time.Millisecond):
				_, _ = io.CopyN(io.MultiWriter(hash, server), random, 16<<10)
			}
		}
	}()
	return sum
}

func TestADownloadByNameOutlastsItsMonitors(t *testing.T) {
	s := newTestServer(t)
	c := start(t, s.profile())
	stop, sums := make(chan struct{}), map[string]<-chan string{}
	for _, route := range routes {
		script := fmt.Sprintf("nc %s %d -e sh -c 'sha256sum >/tmp/%[1]s'", route, s.port)
		check.OK(t, hardened("exec", "--detach", c.id, "sh", "-c", script))
		sums[route] = pourUntil(stop, s.accept(t))
	}
	gate := c.gates()[0]
	for range 10 {
		signalMonitor(t, syscall.SIGKILL)
		s.connect(t, c, routes[1])
	}
	check.OK(t, rig.Run(filepath.Join(filepath.Dir(rig.Hardened), layout.MonitorProgram), "--replace"))
	close(stop)
	for route, sum := range sums {
		check.Eventually(t, <-sum, func() string { return c.sh("cat /tmp/" + route).Stdout })
	}
	check.Equal(t, "gates", fmt.Sprint(c.gates()), fmt.Sprint([]string{gate}))
	c.hasNoDenial()
}

func TestALaterMonitorGovernsAnEarlierOnesGate(t *testing.T) {
	const one, other = "one.example:" + chatPort, "other.example:" + chatPort
	c := start(t, `network.allow = ["`+one+`", "`+other+`"]`)
	doomed, spared := check.Must(c.dial(one))(t), check.Must(c.dial(other))(t)
	check.NoError(t, echoes(doomed))
	signalMonitor(t, syscall.SIGKILL)

	check.OK(t, hardened("allow", "--revoke", c.id, one))
	requireCut(t, doomed)
	check.NoError(t, echoes(spared))

	t.Run("which leaves once it has no connection", func(t *testing.T) {
		check.NoError(t, spared.Close())
		check.Eventually(t, "0 gates", func() string { return fmt.Sprint(len(c.gates()), " gates") })
		c.probes(map[string]string{"connect tcp " + other: "ok"})
		c.hasNoDenial()
	})
	t.Run("or with its container", func(t *testing.T) {
		check.NoError(t, echoes(check.Must(c.dial(other))(t)))
		signalMonitor(t, syscall.SIGKILL)
		check.OK(t, hardened("delete", "--force", c.id))
		check.Eventually(t, "0 gates", func() string { return fmt.Sprint(len(c.gates()), " gates") })
	})
}

func TestAKeyIsSwappedOnAConnectionFromBeforeTheMonitor(t *testing.T) {
	b := startBrokered(t, "")
	client := b.client(2)
	check.Contains(t, fetch(client, "GET https://api.example/", b.bearer()), " 200 ")
	signalMonitor(t, syscall.SIGKILL)
	arrived()
	check.Contains(t, fetch(client, "GET https://api.example/", b.bearer()), " 200 ")
	check.Contains(t, arrived(), b.secret)
	check.Equal(t, "connections", b.reached("tcp api.example:443").Connections, 1)
}
