package gate

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func describe(traffic record.Traffic) string {
	return strings.TrimSpace(fmt.Sprint(traffic.Kind, " ", traffic.Destination))
}

// reached finds the row of a running container that is written as "tcp host:port".
func (c *container) reached(what string) record.Traffic {
	c.t.Helper()
	rows := check.Verdict(c.t, c.id, record.Running).Reached
	for _, row := range rows {
		if describe(row) == what {
			return row
		}
	}
	c.t.Fatalf("no %q among %+v", what, rows)
	return record.Traffic{}
}

func TestEachDestinationIsListedWithItsBytes(t *testing.T) {
	const byAddress = rig.Other4 + ":" + chatPort
	outside.SetName("dual.example", rig.Server4, rig.Server6)
	c := start(t, `network.allow = ["dual.example:`+chatPort+`", "`+byAddress+`", "`+rig.Other4+`:7"]`)
	for _, network := range []string{"tcp4", "tcp6"} {
		check.NoError(t, echoes(check.Must(c.dial("dual.example:"+chatPort, network))(t)))
	}
	check.Equal(t, "echo", len(c.say(byAddress, strings.Repeat("x", 1000))), 1000)
	signalMonitor(t, syscall.SIGKILL)
	check.OK(t, hardened("exec", "--detach", c.id, "probe", "serve", "7"))
	check.Eventually(t, "ok", func() string { return c.sh("probe connect tcp 127.0.0.1:7").Stdout })
	visitor := check.Must(net.Dial("tcp", rig.LANAddress4+":7"))(t)
	defer visitor.Close()
	check.NoError(t, echoes(visitor))
	c.probes(map[string]string{"connect udp " + rig.Other4 + ":7": "ok", "connect tcp " + rig.Server4 + ":7": "EPERM"})

	check.OK(t, hardened("delete", "--force", c.id))
	var rows []string
	for _, row := range check.Must(rig.Why(c.id))(t).Reached {
		rows = append(rows, fmt.Sprint(describe(row), ": ", row.Connections, row.SentBytes, row.ReceivedBytes))
	}
	check.Equal(t, "rows", strings.Join(rows, "\n"), "tcp dual.example:6667: 2 2 2\ntcp "+byAddress+": 1 1000 1000\n"+
		"udp "+rig.Other4+":7: 1 6 6\ninbound: 1 1 1")
}

func TestDestinationsPastTheLimitAreSummedUp(t *testing.T) {
	const limit = 256
	c := start(t, `network.allow = ["`+rig.Server4+`:*"]`)
	knock := func(first, last int) []record.Traffic {
		c.sh(fmt.Sprintf("for port in $(seq %d %d); do nc %s $port -e true; done", first, last, rig.Server4))
		return check.Verdict(t, c.id, record.Running).Reached
	}
	check.Equal(t, "the last row", describe(knock(1001, 1000+limit)[limit-1]), "tcp "+rig.Server4+":1256")
	rows := knock(1000+limit, 1002+limit)
	check.Equal(t, "rows", len(rows), limit+1)
	check.Equal(t, "the last row", rows[limit], record.Traffic{Kind: record.Further, Connections: 2})
}

// sink counts what arrives at a port of the outside, over TCP and UDP.
func sink(t *testing.T) (port int, heard *atomic.Int64) {
	heard = new(atomic.Int64)
	count := func(conn net.Conn) {
		t.Cleanup(func() { _ = conn.Close() })
		for buffer := make([]byte, 1<<16); ; {
			size, err := conn.Read(buffer)
			if heard.Add(int64(size)); err != nil {
				return
			}
		}
	}
	check.NoError(t, outside.Do(func() error {
		listener, err := net.Listen("tcp", ":0")
		if err != nil {
			return err
		}
		s := &testServer{t: t, accepted: make(chan *net.TCPConn, 8)}
		port = s.serve(listener, func(conn net.Conn) { go count(conn) }).(*net.TCPAddr).Port
		datagrams, err := net.ListenUDP("udp", &net.UDPAddr{Port: port})
		if err == nil {
			go count(datagrams)
		}
		return err
	}))
	return port, heard
}

func TestTheUploadBudgetHoldsOnEachRoute(t *testing.T) {
	const budget = 4 << 20
	port, heard := sink(t)
	profile := fmt.Sprintf(`network.allow = ["sink.example:%d", "%s:%[1]d"]`, port, rig.Server4)
	for _, network := range []string{"tcp", "udp"} {
		for _, host := range []string{"sink.example", rig.Server4} {
			t.Run(network+" to "+host, func(t *testing.T) {
				upload := fmt.Sprintf("probe upload %s %s:%d %d", network, host, port, 4*budget)
				heard.Store(0)
				check.Contains(t, start(t, profile).sh(upload).Stdout, "ok")
				check.Eventually(t, "true", func() string { return fmt.Sprint(heard.Load() > 2*budget) })

				c := start(t, profile+"\nlimits.upload = '4 MiB'")
				heard.Store(0)
				c.sh(upload)
				check.Eventually(t, "limits.upload is 4MiB", func() string { return hardened("why", c.id).Stdout })
				check.Verdict(t, c.id, record.UploadExceeded)
				t.Logf("%d bytes arrived, of a budget of %d", heard.Load(), budget)
				if heard.Load() > budget {
					t.Error("that is too many")
				}
			})
		}
	}
}

func TestTheUploadBudgetCanBeUsedWhollyAndSparesDownloads(t *testing.T) {
	port, heard := sink(t)
	s := newTestServer(t)
	c := start(t, fmt.Sprintf("network.allow = ['%s:*']\nlimits.upload = 1001", rig.Server4))
	client, server := s.connect(t, c, rig.Server4) // with the first byte
	go func() {
		_, _ = io.CopyN(server, zeros{}, 64<<20)
		_ = server.Close()
	}()
	check.Equal(t, "the download", ending(client), fmt.Sprint(64<<20, " bytes and EOF"))
	upload := fmt.Sprintf("probe upload udp %s:%d ", rig.Server4, port)
	check.Contains(t, c.sh(upload+"1000").Stdout, "ok")
	check.Equal(t, "usage", check.Verdict(t, c.id, record.Running).Usage.UploadBytes, 1001)
	c.sh(upload + "1")
	check.Eventually(t, "upload_exceeded", func() string { return hardened("why", c.id).Stdout })
	check.Equal(t, "bytes that arrived", heard.Load(), 1000)
}

func TestTheUploadBudgetHoldsWithoutAMonitor(t *testing.T) {
	const budget = 4 << 20
	port, heard := sink(t)
	c := start(t, fmt.Sprintf("network.allow = ['sink.example:*', '%s:*']\nlimits.upload = '4 MiB'", rig.Server4))
	var conns []*net.TCPConn
	for _, host := range []string{"sink.example", rig.Server4} {
		conns = append(conns, check.Must(c.dial(fmt.Sprint(host, ":", port)))(t))
	}
	// With the keeper stopped, nothing replaces the monitor.
	keeper := rig.KeeperPID()
	check.NoError(t, syscall.Kill(keeper, syscall.SIGSTOP))
	defer syscall.Kill(keeper, syscall.SIGCONT) //nolint:errcheck // for a test that fails
	check.NoError(t, syscall.Kill(rig.MonitorPID(), syscall.SIGKILL))
	check.Must(io.CopyN(conns[0], zeros{}, budget/2))(t)
	check.Eventually(t, fmt.Sprint(budget/2), func() string { return fmt.Sprint(heard.Load()) })
	for _, conn := range []*net.TCPConn{conns[1], conns[0]} {
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = io.CopyN(conn, zeros{}, 8*budget)
	}
	t.Logf("%d bytes arrived, of a budget of %d", heard.Load(), budget)
	if size := heard.Load(); size > budget || size < budget-1<<20 {
		t.Error("that is not the budget")
	}
	check.NoError(t, syscall.Kill(keeper, syscall.SIGCONT))
	check.Eventually(t, "upload_exceeded", func() string { return hardened("why", c.id).Stdout })
}

func TestTheUploadBudgetOutlastsItsContainer(t *testing.T) {
	const budget = 100_000
	port, heard := sink(t)
	c := start(t, fmt.Sprintf("network.allow = ['%s:*']\nlimits.upload = %d", rig.Server4, budget))
	// The test holds the socket, as the kernel would hold an orphan with a full buffer.
	conn := check.Must(c.dial(fmt.Sprint(rig.Server4, ":", port)))(t)
	check.OK(t, hardened("delete", "--force", c.id))
	_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
	_, _ = io.CopyN(conn, zeros{}, 64<<20)
	check.Equal(t, "more than the budget has arrived", heard.Load() > budget, false)
}
