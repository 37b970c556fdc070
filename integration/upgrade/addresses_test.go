//go:build lane

package upgrade

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"net"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// The release gave each container addresses of its own, even in one network namespace.
func TestAddressesOfTheReleaseKeepTheirMeaning(t *testing.T) {
	servers := map[string]string{"db.example": rig.Server4, "cache.example": rig.Other4}
	check.NoError(t, fixture.Outside.Serve("25", func(conn *net.TCPConn) { _, _ = fmt.Fprint(conn, conn.LocalAddr()) }))
	t.Cleanup(func() {
		check.StopMonitor(t, syscall.SIGTERM)
		check.NoError(t, install(released))
	})
	main := start(t, "runc")
	t.Cleanup(func() { rig.Run("docker", "rm", "--force", string(main)) })
	join := func() container {
		name := check.UniqueName("side")
		t.Cleanup(func() { rig.Run("docker", "rm", "--force", name) })
		id := check.OK(t, rig.Run("docker", "run", "--detach", "--name", name, "--runtime", "hardened",
			"--network", "container:"+string(main), rig.Image, "probe", "wait"))
		for host, address := range servers {
			fixture.Outside.SetName(host, address)
			check.OK(t, hardened("allow", id, host+":25"))
		}
		return container(name)
	}
	lookUp := func(c container, host string) string {
		return strings.TrimPrefix(check.OK(t, c.sh("nslookup -type=a "+host+". | grep 'Address: 198'")), "Address: ")
	}
	reaches := func(c container, address, host string) {
		t.Helper()
		check.Prints(t, c.sh("nc "+address+" 25 </dev/null"), servers[host]+":25")
	}
	a, b := join(), join()
	old := lookUp(a, "db.example")
	check.Equal(t, "the release's address for another name", lookUp(b, "cache.example"), old)

	check.NoError(t, install(current))
	check.OK(t, rig.Run(filepath.Join(installed, layout.MonitorProgram), "--replace"))
	later := join()
	for range 2 {
		reaches(a, old, "db.example")
		reaches(b, old, "cache.example")
		reaches(b, lookUp(a, "db.example"), "db.example")
		reaches(a, lookUp(b, "cache.example"), "cache.example")
		reaches(later, lookUp(a, "db.example"), "db.example")
		crashMonitor(t)
	}
}
