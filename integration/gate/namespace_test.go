package gate

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"strings"
	"syscall"
	"testing"
)

// addressOf returns the synthetic IPv4 address that the container is given for a name.
func (c *container) addressOf(name string) string {
	c.t.Helper()
	return strings.TrimPrefix(check.OK(c.t, c.sh("nslookup -type=a "+name+" | grep 'Address: 198'")), "Address: ")
}

// signalMonitor returns once another monitor serves the node.
func signalMonitor(t *testing.T, signal syscall.Signal) {
	t.Helper()
	old := rig.MonitorPID()
	check.NoError(t, syscall.Kill(old, signal))
	check.NoError(t, rig.Await(func() error {
		if err := hardened("status").Err(); err != nil {
			return err
		}
		if pid := rig.MonitorPID(); pid == old || pid == 0 {
			return fmt.Errorf("the monitor is %d", pid)
		}
		return nil
	}))
}

func TestAnAddressMeansOneNameInANetworkNamespace(t *testing.T) {
	const both = `network.allow = ["db.example:25", "cache.example:25", "queue.example:25"]`
	const fromDB, fromOthers = "220 " + rig.Server4, "220 " + rig.Other4
	outside.SetName("cache.example", rig.Other4)
	outside.SetName("queue.example", rig.Other4)

	// An init container has gone before the next one starts.
	first := start(t, both)
	db := first.addressOf("db.example") + ":25"
	check.OK(t, hardened("delete", "--force", first.id))
	signalMonitor(t, syscall.SIGKILL)

	second, narrow := start(t, both), start(t, `network.allow = ["cache.example:25"]`)
	check.Contains(t, second.say(db), fromDB)
	cache := narrow.addressOf("cache.example")
	check.Equal(t, "the cache's address in another container", second.addressOf("cache.example"), cache)
	check.Contains(t, second.say(db), fromDB)

	signalMonitor(t, syscall.SIGHUP)
	// With the race detector a program ends a second late, and the old gate would take the query.
	check.Eventually(t, "0 gates", func() string { return fmt.Sprint(len(second.gates()), " gates") })
	queue := second.addressOf("queue.example")
	for address, want := range map[string]string{db: fromDB, cache + ":25": fromOthers, queue + ":25": fromOthers} {
		check.Contains(t, second.say(address), want)
	}

	t.Run("and each container's own rules decide", func(t *testing.T) {
		const unused = "198.18.15.255:25"
		denials := map[string]string{db: "db.example:25", unused: unused + ", which stands for no name"}
		for address, denial := range denials {
			if heard := narrow.say(address); strings.Contains(heard, "220") {
				t.Errorf("%s said %q", address, heard)
			}
			narrow.denial(denial)
		}
		narrow.probes(map[string]string{"connect tcp " + queue + ":7": "EPERM"})
		narrow.denial("queue.example:7")
	})
}
